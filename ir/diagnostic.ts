/** Offsets in UTF-16 code units into the text that was compiled. */
export interface Span {
  start: number;
  end: number;
}

export interface Edit extends Span {
  text: string;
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
  fixes?: { title: string; edits: Edit[] }[];
}
