// Takes terminal control codes out of a program's output. They cost a model tokens and tell it nothing.

// NUL stays, since programs separate file names with it.
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const CONTROLS = /[\x01-\x08\x0e-\x1b\x7f]/g;

const TITLE_OR_LINK = String.raw`\x1b\][^\x07\x1b\x9c\n]*(?:[\x07\x9c]|\x1b\\)`;
const COLOUR_OR_CURSOR = String.raw`(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]`;
const SHORT_ESCAPE = String.raw`\x1b[!-/]*[0-~]`;
const ESCAPES = new RegExp([TITLE_OR_LINK, COLOUR_OR_CURSOR, SHORT_ESCAPE].join("|"), "g");

/** Node's `stripVTControlCharacters` takes quadratic time on titles that never end, and lets one swallow many lines. */
export function withoutEscapes(text: string): string {
  return text.replace(ESCAPES, "");
}

export function plainText(output: string): string {
  return withoutEscapes(output).replace(CONTROLS, "");
}
