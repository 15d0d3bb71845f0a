import type { Bounds } from "../bounds.ts";
import type { Launch, Processes } from "../process.ts";

/** What a sandbox holds a program to, and how it reports back. Paths are real and absolute. */
export interface Confinement {
  cwd: string;
  bounds: Bounds;
  network: boolean;
  /** Must stay in sight even if they are in the temporary folder that the private one hides. */
  readable: string[];
  /** Records a change that is about to be made, or returns why it must not be. */
  permit(path: string): string | undefined;
  refuse(path: string, reason: string): string;
  /** For a sandbox that cannot tell what was changed. */
  witness(run: () => Promise<number>): Promise<number>;
}

/** One job's sandbox. Its private temporary folder lasts from one program to the next. */
export interface Cell {
  /** Gives the exit code, and rejects if the program could not start. */
  run(argv: string[], launch: Launch, processes: Processes, confinement: Confinement): Promise<number>;
  close(): Promise<void>;
}

/** Opens a cell. */
export type Sandbox = () => Promise<Cell>;

const COMPLAINT_BYTES = 2000;

/** Keeps the start of standard error, which is where a sandbox says why it could not start a program. */
export function keepingComplaint(launch: Launch): Pick<Launch, "onOutput"> & { complaint(): string } {
  let text = "";
  return {
    onOutput(stream, data) {
      if (stream === "stderr" && text.length < COMPLAINT_BYTES) text += data.subarray(0, COMPLAINT_BYTES);
      launch.onOutput(stream, data);
    },
    complaint: () => text.trim(),
  };
}
