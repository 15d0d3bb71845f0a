import { compile, diagnose } from "../../ir/compile.ts";
import { median, range } from "./figures.ts";

const NOTES = {
  type: "object",
  required: ["notes"],
  properties: { notes: { type: "array", items: { type: "object", properties: { file: { type: "string" } } } } },
};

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
  "a chain of N fan-outs with filters": (size) => ({
    schemas: { Notes: NOTES },
    phases: range(size).map((index) => ({
      ...single(index, index ? `Read {item.file}. Dropped: {p${index - 1}.failures | count}` : "Read {item}."),
      kind: "fanout",
      over: index ? `{p${index - 1}.results[].notes[] | where file != '' | unique file}` : ["a"],
    })),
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
  "N phases in repeats and blocks nested 8 deep": (size) => {
    const nest = (id, depth) => {
      const work = single(
        `${id}-${depth}`,
        depth > 0 ? `Go on from {r${id}-${depth - 1}.last.notes[].file}.` : "Begin.",
      );
      const own = `r${id}-${depth}`;
      const phases = depth < 7 ? [work, nest(id, depth + 1)] : [work];
      const notes = `{${own}.last.notes | concat ${work.id}.result.notes}`;
      return { id: own, kind: "repeat", max: 2, step: { summary: `Round {${own}.round}`, phases, return: { notes } } };
    };
    const tops = range(Math.floor(size / 16)).map((id) => nest(id, 0));
    return { schemas: { Notes: NOTES }, phases: tops, return: tops.map(({ id }) => `{${id}.done}`) };
  },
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

function medianMs(work) {
  const times = range(15).map(() => {
    const start = performance.now();
    const [problem] = work();
    if (problem) throw new Error(problem.message);
    return performance.now() - start;
  });
  return median(times);
}

export default async function () {
  return Object.entries(SHAPES).flatMap(([name, build]) =>
    [...TARGETS].map(([size, target]) => {
      const text = JSON.stringify({ name: "bench", ...build(size) }, null, 2);
      const compiling = medianMs(() => compile(text).diagnostics);
      const checking = medianMs(() => diagnose(text));
      return {
        work: `Check ${name.replace("N", size.toLocaleString("en"))}`,
        measured: `${checking.toFixed(1)} ms, or ${compiling.toFixed(1)} ms with the plan`,
        target: `${target} ms`,
        met: checking <= target,
      };
    }),
  );
}
