import { setTimeout as pause } from "node:timers/promises";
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

/** The chain that the checker's own target is set for. */
function plainChain(length: number): string {
  const phases = Array.from({ length }, (_, index) => {
    const prompt = `Study {args.topic}. ${index === length / 2 ? "‸" : ""}${index > 0 ? `Go on from {p${index - 1}.result.notes[].file}.` : ""}`;
    return { id: `p${index}`, kind: "single", step: { summary: `Step ${index}`, prompt, schema: "Notes" } };
  });
  return JSON.stringify({ name: "chain", schemas, phases }, null, 2);
}

const SHAPES = { phases: plainChain, "fan-outs with filters": chain };

function percentile(times: number[], share: number): number {
  return times.toSorted((a, b) => a - b)[Math.ceil(times.length * share) - 1];
}

/** From the client's write to its read, in a new server, from the first keystroke on. */
async function keystrokes(text: string, sentences: number, pauseMs: number): Promise<number[]> {
  const editor = await startEditor();
  const buffer = editor.open(text);
  const expectClean = async () => {
    const codes = await buffer.codes();
    if (codes.length > 0) throw new Error(`The benchmark's workflow has problems: ${codes}`);
  };
  await expectClean();
  await pause(pauseMs);
  const times = [];
  for (const key of SENTENCE.repeat(sentences)) {
    const started = performance.now();
    buffer.type(key);
    await buffer.diagnostics();
    times.push(performance.now() - started);
    // A fast typist's pause.
    await pause(40);
  }
  await expectClean();
  await editor.stop();
  return times;
}

async function row(length: number, shape: string, sentences: number, pauseMs: number) {
  const times = await keystrokes(SHAPES[shape](length), sentences, pauseMs);
  const [median, high] = [percentile(times, 0.5), percentile(times, 0.95)];
  const begun = pauseMs > 0 ? `${pauseMs / 1000} s after the file opens` : "as the file opens";
  return {
    work: `Keystroke to diagnostics through \`ultra lsp\`, ${length.toLocaleString("en")} ${shape}, ${times.length} keys begun ${begun}`,
    measured: `${high.toFixed(1)} ms at the 95th percentile, median ${median.toFixed(1)} ms`,
    ...(length === 100 && pauseMs > 0 && { target: `${TARGET_MS} ms`, met: high <= TARGET_MS }),
  };
}

export default async function measure() {
  return [
    await row(2, "phases", 4, 2000),
    await row(100, "phases", 8, 2000),
    await row(100, "phases", 8, 0),
    await row(100, "fan-outs with filters", 8, 2000),
    await row(1000, "phases", 2, 2000),
  ];
}
