/** Lists topics, studies each, and reports what was missed. */
export const SURVEY = {
  name: "survey",
  description: "Study each topic.",
  args: {
    params: {
      topics: { type: "array", items: { type: "string" }, description: "What to study." },
      depth: { type: "integer", default: 1 },
    },
  },
  phases: [
    {
      id: "study",
      kind: "fanout",
      over: "{args.topics}",
      step: { summary: "Study {item}", prompt: "At depth {args.depth}, study {item}" },
    },
  ],
  return: { notes: "{study.results}", missed: "{study.failures | pick item}" },
};

export const pretty = (workflow: object) => JSON.stringify(workflow, null, 2);

/** One error, which has one fix. */
export const MISSPELT = pretty(SURVEY).replace("{study.results}", "{study.reslts}");

/** One warning. */
export const WARNED = pretty({ ...SURVEY, schemas: { Unused: { type: "string" } } });

export const withStep = (keys: object) => ({
  ...SURVEY,
  phases: [{ ...SURVEY.phases[0], step: { ...SURVEY.phases[0].step, ...keys } }],
});

/** A scripted model's answer to a step of `SURVEY`. */
export const notesOn = ({ prompt }) => `Notes on ${prompt.split("study ").at(-1)}`;
