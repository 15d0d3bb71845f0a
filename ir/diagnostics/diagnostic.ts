import type { Span } from "../../grammar/tree.ts";

export type { Span };

/** A file that a `file` line names. Its offsets follow those of the workflow's text, so a span says which text it is in. */
export interface PromptFile {
  /** As the `Library` names it, and as the workflow first writes it. */
  file: string;
  path: string;
  text: string;
  /** The offset of its first character, which is past the end of the workflow and of each file before it. */
  start: number;
  /** The strings in the workflow that name it. */
  mentions: Span[];
}

export interface Edit extends Span {
  text: string;
}

export interface Fix {
  title: string;
  edits: Edit[];
}

export interface Diagnostic {
  /** Stable, such as `unknown-field`. */
  code: string;
  severity: "error" | "warning";
  message: string;
  span: Span;
  help?: string;
  related?: { span: Span; message: string }[];
  /** `ultra check --fix` applies a fix only where it is the only one. */
  fixes?: Fix[];
}
