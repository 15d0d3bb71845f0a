import type { StringNode } from "../../grammar/tree.ts";
import { nearest } from "../common/suggest.ts";
import { type Code, SEVERITIES } from "./codes.ts";
import type { Diagnostic, Edit, Fix, PromptFile, Span } from "./diagnostic.ts";

export interface Advice {
  help?: string | undefined;
  related?: { span: Span | undefined; message: string } | undefined;
  fixes?: Fix[] | undefined;
}

/** Past this many comparisons of names, diagnostics go without suggestions, so that a check stays linear. */
const SUGGESTION_BUDGET = 100_000;

/** Collects the diagnostics of one text. */
export class Reporter {
  readonly diagnostics: Diagnostic[] = [];
  readonly text: string;
  readonly files: PromptFile[];
  errors = 0;
  /** Set during analysis when a mistake may hide a reference or a name. The checks read the model's copy. */
  incomplete = false;
  #budget = SUGGESTION_BUDGET;

  constructor(text: string, files: PromptFile[] = []) {
    this.text = text;
    this.files = files;
  }

  /** A reporter for the same texts, whose diagnostics are discarded. */
  silent(): Reporter {
    return new Reporter(this.text, this.files);
  }

  report(code: Code, at: Span, message: string, { help, related, fixes }: Advice = {}): void {
    const diagnostic: Diagnostic = { code, severity: SEVERITIES[code], message, span: spanOf(at) };
    if (help) diagnostic.help = help;
    if (related?.span) diagnostic.related = [{ span: spanOf(related.span), message: related.message }];
    if (fixes?.length) diagnostic.fixes = fixes;
    if (at.start > this.text.length) unescapeAdvice(diagnostic);
    if (diagnostic.severity === "error") this.errors++;
    this.diagnostics.push(diagnostic);
  }

  /** For advice that searches among names. */
  advise(search: () => Advice): Advice {
    return this.#budget > 0 ? search() : {};
  }

  /** Nothing once the budget is spent. */
  candidates<Name>(names: Iterable<Name>): Name[] {
    const list = this.#budget > 0 ? [...names] : [];
    this.#budget -= list.length;
    return list;
  }

  nearest(name: string, names: Iterable<string>): string | undefined {
    return nearest(name, this.candidates(names));
  }

  /** A fix that changes the string to the nearest of the names or, where none is near, the help. */
  suggest(node: StringNode, names: Iterable<string>, help?: string): Advice {
    const meant = this.nearest(node.value, names);
    return meant ? didYouMeanString(meant, node) : { help };
  }

  source({ start, end }: Span): string {
    const file = this.fileAt(start);
    return file ? file.text.slice(start - file.start, end - file.start) : this.text.slice(start, end);
  }

  characterAt(offset: number): string {
    return this.source({ start: offset, end: offset + 1 });
  }

  fileAt(offset: number): PromptFile | undefined {
    return offset > this.text.length ? this.files.findLast(({ start }) => start <= offset) : undefined;
  }
}

export const IN_JSON = ", which in JSON is `\\\\{`";

/** Advice is written for a JSON string, and a prompt file has no escapes of that kind. */
function unescapeAdvice(diagnostic: Diagnostic): void {
  if (diagnostic.help) diagnostic.help = diagnostic.help.replace(IN_JSON, "");
  for (const edit of diagnostic.fixes?.flatMap(({ edits }) => edits) ?? [])
    edit.text = edit.text.replace(/\\(["\\])/g, "$1");
}

function spanOf({ start, end }: Span): Span {
  return { start, end };
}

export function replace({ start, end }: Span, text: string): Edit {
  return { start, end, text };
}

export function insert(at: number, text: string): Edit {
  return { start: at, end: at, text };
}

export function fix(title: string, ...edits: Edit[]): Fix {
  return { title, edits };
}

/** Text as it is written between the quotes of a JSON string. */
export function inString(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

/** Advice to write `meant` at a span inside a string. */
export function didYouMean(meant: string, at: Span, written = inString(meant)): Advice {
  return { help: `did you mean \`${meant}\`?`, fixes: [fix(`Change to \`${meant}\``, replace(at, written))] };
}

/** The same for a whole JSON string. */
export function didYouMeanString(meant: string, node: Span): Advice {
  return didYouMean(meant, node, JSON.stringify(meant));
}

export function shortened(text: string, most = 60): string {
  return text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;
}
