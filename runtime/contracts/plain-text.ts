// Takes terminal control codes out of a program's output. They cost a model tokens and tell it nothing.
import { stripVTControlCharacters } from "node:util";

// NUL stays, since programs separate file names with it.
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const CONTROLS = /[\x01-\x08\x0e-\x1b\x7f]/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a window title or a link, whatever its text
const OPERATING_SYSTEM_COMMAND = /\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)/g;

export function plainText(output: string): string {
  return stripVTControlCharacters(output.replace(OPERATING_SYSTEM_COMMAND, "")).replace(CONTROLS, "");
}
