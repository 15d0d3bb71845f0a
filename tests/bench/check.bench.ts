import { compile } from "../../ir/compile.ts";

const NOTES = {
  type: "object",
  required: ["notes"],
  properties: { notes: { type: "array", items: { type: "object", properties: { file: { type: "string" } } } } },
};

const range = (size) => Array.from({ length: size }, (_, index) => index);
const single = (index, prompt) => ({
  id: `p${index}`,
  kind: "single",
  step: { summary: `Step ${index}`, prompt, schema: "Notes" },
});

const SHAPES = {
  "a chain of N phases": (size) => ({
    schemas: { Notes: NOTES },
    phases: range(size).map((index) =>
      single(index, index ? `Go on from {p${index - 1}.result.notes[].file}.` : "Begin."),
    ),
  }),
  "N phases that one reads": (size) => ({
    schemas: { Notes: NOTES },
    phases: [
      ...range(size - 1).map((index) => single(index, `Study part ${index}.`)),
      single(
        size,
        range(size - 1).map((index) => `- {p${index}.result}`),
      ),
    ],
  }),
  "N literal items with writes": (size) => ({
    phases: [
      {
        id: "edit",
        kind: "fanout",
        over: range(size).map((index) => `src/module-${index}`),
        step: { summary: "Edit {item}", prompt: "Edit {item}.", tools: ["read", "edit"], writes: ["{item}/*.ts"] },
      },
    ],
  }),
};

const TARGETS = new Map([
  [1000, 30],
  [10_000, 300],
]);

function medianMs(text) {
  const times = range(9).map(() => {
    const start = performance.now();
    const { plan, diagnostics } = compile(text);
    if (!plan || diagnostics.length > 0) throw new Error(diagnostics[0]?.message);
    return performance.now() - start;
  });
  return times.sort((a, b) => a - b)[4];
}

export default async function () {
  return Object.entries(SHAPES).flatMap(([name, build]) =>
    [...TARGETS].map(([size, target]) => {
      const ms = medianMs(JSON.stringify({ name: "bench", ...build(size) }, null, 2));
      const work = `Check and compile ${name.replace("N", size.toLocaleString("en"))}`;
      return { work, measured: `${ms.toFixed(1)} ms`, target: `${target} ms`, met: ms <= target };
    }),
  );
}
