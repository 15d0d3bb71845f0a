import { CommanderError } from "commander";
import { Refusal } from "../../runtime/contracts/job.ts";
import { createProgram } from "./program.ts";
import { EXIT, flush, notify } from "./shared/output.ts";

export async function main(name: "ultra" | "ultra-lint", argv: string[]): Promise<never> {
  let lostOutput = false;
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    // A reader such as `head` may leave early. Any other failure means that the result is lost.
    if (error.code === "EPIPE" || lostOutput) return;
    lostOutput = true;
    notify("error", `Cannot write the output: ${error.message}`);
  });
  // A closed terminal must not keep a run from ending cleanly.
  process.stderr.on("error", () => {});

  const status = await execute(name, argv);
  await flush();
  await new Promise(setImmediate);
  // Pi's extensions may leave timers and sockets open.
  process.exit(lostOutput ? EXIT.refused : status);
}

async function execute(name: "ultra" | "ultra-lint", argv: string[]): Promise<number> {
  try {
    await createProgram(name).parseAsync(argv, { from: "user" });
    return Number(process.exitCode ?? EXIT.ok);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.refused;
    if (error instanceof Refusal) notify("error", error.message);
    else notify("error", `Ultra failed unexpectedly.\n${error instanceof Error ? error.stack : error}`);
    return EXIT.refused;
  }
}
