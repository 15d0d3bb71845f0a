// Reads the command line that Pi itself was started with.
import type { Args } from "@earendil-works/pi-coding-agent";
import type { PiHost } from "./host.ts";

/** False in a program that embeds Pi, whose arguments and signals are its own. */
export function isPiCommand(): boolean {
  return process.env.PI_CODING_AGENT === "true";
}

export function commandLine({ agent }: PiHost): Args {
  return agent.parseArgs(isPiCommand() ? process.argv.slice(2) : []);
}
