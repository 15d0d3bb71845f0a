import { type ChildProcess, spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const ULTRA = fileURLToPath(new URL("../../bin/ultra.cjs", import.meta.url));
export const ULTRA_LINT = fileURLToPath(new URL("../../bin/ultra-lint.cjs", import.meta.url));

/** A `Scratch` will do. */
export interface Place {
  cwd: string;
  env: Record<string, string>;
  input?: string | Buffer;
}

export interface Ended {
  status: number | null;
  stdout: string;
  stderr: string;
}

/** Never blocks, so a model server in the test's own process can answer. */
export function start(argv: string[], { cwd, env, input }: Place): { child: ChildProcess; ended: Promise<Ended> } {
  const child = spawn(argv[0], argv.slice(1), { cwd, env });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  // A program may end before it has read all of its input.
  child.stdin.on("error", () => {}).end(input);
  const ended = new Promise<Ended>((resolve, reject) => {
    child.on("error", reject).on("close", (status) => resolve({ status, ...output }));
  });
  return { child, ended };
}

export function startUltra(args: string[], place: Place) {
  return start([process.execPath, ULTRA, ...args], place);
}

/** Runs the built command line to its end. */
export function ultra(args: string[], place: Place): Promise<Ended> {
  return startUltra(args, place).ended;
}
