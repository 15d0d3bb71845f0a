import { startEditor } from "../lsp/editor.ts";

const TARGET_MS = 10;
const SENTENCE = "Also compare it with {args.topic} and say what differs. ";

const schemas = {
  Notes: {
    type: "object",
    required: ["notes"],
    properties: {
      notes: {
        type: "array",
        items: { type: "object", properties: { file: { type: "string" }, level: { enum: ["low", "high"] } } },
      },
    },
  },
};

/** A chain of typed fan-outs, with the cursor in the prompt of the middle one. */
function chain(length: number): string {
  const phases = Array.from({ length }, (_, index) => ({
    id: `p${index}`,
    kind: "fanout",
    over: index === 0 ? [{ file: "a" }] : `{p${index - 1}.results[].notes[] | where level == 'high'}`,
    step: {
      summary: "Study {item.file}",
      prompt: `Study {item} for {args.topic}. ${index === length / 2 ? "‸" : ""}${index > 0 ? `Lost: {p${index - 1}.failures}` : ""}`,
      schema: "Notes",
    },
  }));
  return JSON.stringify({ name: "chain", schemas, phases }, null, 2);
}

function percentile(times: number[], share: number): number {
  return times.toSorted((a, b) => a - b)[Math.ceil(times.length * share) - 1];
}

/** From the client's write to its read, in a new server, from the first keystroke on. */
async function keystrokes(length: number, sentences: number): Promise<number[]> {
  const editor = await startEditor();
  const buffer = editor.open(chain(length));
  const expectClean = async () => {
    const codes = await buffer.codes();
    if (codes.length > 0) throw new Error(`The benchmark's workflow has problems: ${codes}`);
  };
  await expectClean();
  const times = [];
  for (const key of SENTENCE.repeat(sentences)) {
    const started = performance.now();
    buffer.type(key);
    await buffer.diagnostics();
    times.push(performance.now() - started);
    // A fast typist's pause.
    await new Promise((resolve) => setTimeout(resolve, 40));
  }
  await expectClean();
  await editor.stop();
  return times;
}

export default async function measure() {
  const [small, large] = [await keystrokes(100, 8), await keystrokes(1000, 2)];
  const row = (phases: string, times: number[]) => ({
    work: `Keystroke to diagnostics, ${phases} phases, ${times.length} keys through \`ultra lsp\``,
    measured: `${percentile(times, 0.95).toFixed(1)} ms at the 95th percentile, median ${percentile(times, 0.5).toFixed(1)} ms`,
  });
  return [
    { ...row("100", small), target: `${TARGET_MS} ms`, met: percentile(small, 0.95) <= TARGET_MS },
    row("1,000", large),
  ];
}
