import type { Span } from "../../grammar/tree.ts";

export type { Span };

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
