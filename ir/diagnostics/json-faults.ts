import { isLimit, type JsonFault, MOST_FAULTS } from "../../grammar/reader.ts";
import { ESCAPE, type Span } from "../../grammar/tree.ts";
import { LIMITS } from "../common/limits.ts";
import { type Advice, fix, inString, insert, type Reporter, replace, shortened } from "./reporter.ts";

interface Wording extends Advice {
  message: string;
  at?: Span;
  /** The tree is the same as it would be with the fault fixed. */
  harmless?: boolean;
}

/** Reports the faults up to the first that may have garbled the tree. True if the tree can be trusted. */
export function reportJsonFaults(faults: JsonFault[], reporter: Reporter): boolean {
  for (const fault of faults) {
    const { message, at = fault.span, harmless, ...advice } = word(fault, reporter);
    reporter.report(isLimit(fault.kind) ? "limit-exceeded" : "json-syntax", at, message, advice);
    if (!harmless) return false;
  }
  return faults.length < MOST_FAULTS;
}

function word(fault: JsonFault, reporter: Reporter): Wording {
  const { kind, span, after, within } = fault;
  const token = reporter.source(span);
  const opened = { span: within && { start: within.start, end: within.start + 1 }, message: "opened here" };
  const closer = within?.kind === "array" ? "]" : "}";
  const expected = (what: string) =>
    `expected ${what}, found ${token ? `\`${shortened(token, 20)}\`` : "the end of the file"}`;
  switch (kind) {
    case "CommaExpected":
      return /^[:\]}]/.test(token)
        ? { message: expected(`\`,\` or \`${closer}\``), related: opened }
        : missingComma(fault, reporter);
    case "CloseBraceExpected":
    case "CloseBracketExpected":
      return { message: expected(`\`${closer}\``), at: { start: after, end: after }, related: opened };
    case "PropertyNameExpected":
      return { message: expected("a key in double quotes or `}`"), related: opened };
    case "ColonExpected":
      return { message: expected("`:`") };
    case "ValueExpected":
      return { message: within || token ? expected("a value") : "the file is empty" };
    case "EndOfFileExpected":
      return {
        message: expected("the end of the file"),
        help: "a file holds one workflow; is there a `}` too many before this?",
      };
    case "InvalidSymbol":
      return strayText(token, span, reporter);
    case "UnexpectedEndOfString":
      return {
        message: "this string is not closed on its line",
        help: "write a line break as `\\n`, or give `prompt` a list of lines",
      };
    case "InvalidEscapeCharacter":
    case "InvalidUnicode":
    case "InvalidCharacter":
      return insideString(token, span);
    case "UnexpectedEndOfComment":
      return { message: "this comment is not closed", at: { start: span.start, end: span.start + 2 } };
    case "phases":
      return {
        message: `a workflow may have at most ${LIMITS.phases} phases`,
        help: "one fan-out runs a step for many items",
      };
    case "items":
      return { message: `a phase may have at most ${LIMITS.items} items` };
    case "nesting":
      return { message: `objects and lists may be nested at most ${LIMITS.nesting} deep` };
    default:
      return { message: `\`${shortened(token, 20)}\` is not a number that JSON can hold` };
  }
}

const QUOTE_HELP = 'a double quote inside a string is written `\\"`';

function missingComma({ span, after }: JsonFault, reporter: Reporter): Wording {
  const at = { start: after - 1, end: after };
  if (after === span.start) return { message: "expected `,` after this value", at, help: QUOTE_HELP };
  const harmless = /[\r\n]/.test(reporter.source({ start: after, end: span.start }));
  return { message: "expected `,` after this value", at, harmless, fixes: [fix("Add a comma", insert(after, ","))] };
}

function strayText(token: string, span: Span, reporter: Reporter): Wording {
  const code = token.codePointAt(0) ?? 0;
  if (/^[\p{Z}\p{C}]/u.test(token)) {
    const message = `the invisible character U+${code.toString(16).toUpperCase().padStart(4, "0")} is not JSON`;
    return { message, at: { start: span.start, end: span.start + String.fromCodePoint(code).length } };
  }
  const message = `\`${shortened(token, 20)}\` is not JSON`;
  if (reporter.text[span.start - 1] === '"') return { message, help: QUOTE_HELP };
  if (token.startsWith("```")) return { message: "a Markdown fence is not JSON", help: "remove it" };
  if (/^(True|False|None|undefined)$/.test(token)) return { message, help: "JSON has `true`, `false` and `null`" };
  return {
    message,
    help: token.startsWith("#") ? "a comment begins with `//`" : 'keys and strings go in straight double quotes: `"`',
  };
}

function insideString(token: string, span: Span): Wording {
  const within = (index: number, length: number) => ({ start: span.start + index, end: span.start + index + length });
  const escapes = [...token.matchAll(ESCAPE)].filter((match) => match[1] !== undefined);
  const controls = [...token.matchAll(/[^ -\uffff]/g)];
  const edits = [
    ...escapes.map(({ index }) => insert(span.start + index, "\\")),
    ...controls.map((match) => replace(within(match.index, 1), inString(match[0]))),
  ];
  const [first] = escapes.length > 0 ? escapes : controls;
  const message =
    escapes.length > 0
      ? `\`${first?.[0]}\` is no escape in JSON`
      : "a string cannot hold a tab or another control character as it is";
  const title = escapes.length > 0 ? "Double the backslash" : "Escape it";
  return {
    message,
    at: within(first?.index ?? 0, first?.[0].length ?? 1),
    harmless: true,
    fixes: [fix(title, ...edits)],
  };
}
