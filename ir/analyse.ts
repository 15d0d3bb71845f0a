// The compiler's entry point for editors, which need the model of a text that may be unfinished.

import { selectorsIn } from "../grammar/reference.ts";
import type { Node, Span, StringNode } from "../grammar/tree.ts";
import { EMPTY_LIBRARY, type Library } from "./analysis/library.ts";
import type { Typed, WorkflowModel } from "./analysis/model.ts";
import type { Diagnostic, PromptFile } from "./diagnostics/diagnostic.ts";
import { callsInto, checkDocument } from "./document.ts";
import type { Type } from "./types/type.ts";

export type { PhaseModel, PhaseSymbol, ReferencePosition, Use, Variable, WorkflowModel } from "./analysis/model.ts";
export { fieldsAt, isVisible, itemAt } from "./analysis/visibility.ts";
export { phaseField } from "./types/built-in.ts";
export { printType } from "./types/print.ts";
export { fieldNames, type Type } from "./types/type.ts";

/** All that an editor needs to know about a text, however broken or unfinished it is. */
export interface Analysis {
  /** The same as `compile` gives. */
  diagnostics: Diagnostic[];
  files: PromptFile[];
  root: Node | undefined;
  comments: Span[];
  /** Absent only past a limit. */
  workflow: WorkflowModel | undefined;
  /**
   * The type after a root, a segment or a filter; after `[]` it is that of each element. For a filter's `path`
   * it is the type of the element that the path starts from. A phase's id has none, since it is no value.
   */
  typeAt(node: Typed): Type | undefined;
}

export function analyse(text: string, library: Library = EMPTY_LIBRARY, file?: string): Analysis {
  const types = new Map<Typed, Type>();
  const { json, model, diagnostics, files } = checkDocument({ text, file }, library, callsInto(library), types);
  return {
    diagnostics,
    files,
    root: json.root,
    comments: json.comments,
    workflow: model,
    typeAt: (node) => types.get(node),
  };
}

export interface Declared {
  kind: "phase" | "schema" | "parameter" | "variable";
  name: string;
  /** With its quotes. Absent for a parameter that only its uses declare. */
  declaration: StringNode | undefined;
  /** Each covers the name alone. */
  mentions: Span[];
}

export function declarationsOf({ phases, schemas, parameters, variables, uses }: WorkflowModel): Declared[] {
  const roots = uses.flatMap(({ syntax }) => selectorsIn(syntax).map(({ root }) => root));
  const byName = Map.groupBy(roots, ({ name }) => name);
  const ids = phases.map(({ symbol: { id, declaration } }) => ({
    name: id,
    declaration,
    mentions: byName.get(id) ?? [],
  }));
  const as = (kind: Declared["kind"], named: Iterable<Omit<Declared, "kind">>) =>
    [...named].map(({ name, declaration, mentions }) => ({ kind, name, declaration, mentions }));
  return [
    ...as("phase", ids),
    ...as("schema", schemas.values()),
    ...as("parameter", parameters.values()),
    ...as("variable", variables),
  ];
}
