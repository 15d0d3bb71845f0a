// Splits a line that was typed after `/ultra`. It may hold prose or JSON, so a shell's rules would not do.

export interface Word {
  /** As typed, with the white space after it, so that joining words gives the line back. */
  typed: string;
  /** Without that space, and without the quotes around the word or around the value in `NAME=VALUE`. */
  text: string;
}

/** Quotes hold text together, but not from within a word: `what's` and `5"` open nothing. */
const WORD = /(?:(?<!\w)"(?:[^"\\]|\\.)*"(?!\w)|(?<![^\s=])(?:"[^"]*"|'[^']*')(?!\w)|\S)+\s*/g;

export function splitWords(line: string): Word[] {
  return (line.match(WORD) ?? []).map((typed) => ({
    typed,
    text: typed.trimEnd().replace(/^([\w-]+=)?(?:"([^"]*)"|'([^']*)')$/, "$1$2$3"),
  }));
}

export function joinWords(words: Word[]): string {
  return words.reduce((line, { typed }) => line + typed, "").trimEnd();
}

/** The first word, and all that follows it. */
export function firstWord(line: string): [word: string, rest: string] {
  const [first, ...rest] = splitWords(line);
  return [first?.text ?? "", joinWords(rest)];
}
