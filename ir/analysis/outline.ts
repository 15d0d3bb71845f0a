// The first pass over the phases: their keys, ids and nesting, and the results whose types no reference decides.

import type { Node, StringNode } from "../../grammar/tree.ts";
import type { Reporter } from "../diagnostics/reporter.ts";
import { ANY_SCHEMA, type Schema, type Schemas } from "../schemas/schemas.ts";
import { APPLIED, approval, commandResult } from "../types/built-in.ts";
import { NEVER, PROSE, type Type, UNKNOWN } from "../types/type.ts";
import type { CheckedObject } from "./checked-object.ts";
import type { Callee, PhaseSymbol } from "./model.ts";
import { type PhaseKeys, readPhaseKeys } from "./phase-keys.ts";

export interface Outline extends PhaseKeys {
  symbol: PhaseSymbol;
  inner: Outline[];
  schema: Schema | undefined;
  callee: Callee | undefined;
  /** Its result is that of a value step or a block, so its type follows from references. */
  computed: boolean;
}

export interface OutlineServices {
  reporter: Reporter;
  schemas: Schemas;
  /** Reports why, when the workflow cannot be called. */
  call(name: StringNode): Callee | undefined;
}

export function outlinePhases(
  list: Node | undefined,
  parent: PhaseSymbol | undefined,
  services: OutlineServices,
): Outline[] {
  return (list?.kind === "array" ? list.elements : []).map((node, index) => {
    const { keys, stepKeys, kind } = readPhaseKeys(node, services.reporter);
    const name = stepKeys.string("workflow");
    const callee = name?.value ? services.call(name) : undefined;
    const schema = schemaOf(stepKeys, services.schemas);
    const computed = stepKeys.has("value") || stepKeys.has("phases");
    const result = callee?.value ?? resultOf(stepKeys, schema?.type);
    const limit = keys.get("concurrency");
    const declaration = keys.string("id");
    const symbol: PhaseSymbol = {
      index,
      parent,
      depth: parent ? parent.depth + 1 : 0,
      id: declaration?.value ?? "",
      declaration,
      kind,
      // A malformed `concurrency` has its own error, and must not cause others.
      ordered: kind === "repeat" || (limit !== undefined && !(limit.kind === "scalar" && Number(limit.value) > 1)),
      item: undefined,
      result,
      earlier: computed ? NEVER : result,
      most: Infinity,
      delivery: (["hold", "branch"] as const).find((name) => name === keys.string("delivery")?.value),
      reads: [],
      ownReads: [],
    };
    const inner = outlinePhases(stepKeys.get("phases"), symbol, services);
    if (inner.length > 0 && !stepKeys.has("return")) symbol.returnsResultsOf = inner.at(-1)?.symbol;
    return { keys, stepKeys, kind, symbol, inner, schema, callee, computed };
  });
}

/** The phases with those of their blocks, in source order. */
export function symbolsOf(outlines: Outline[], symbols: PhaseSymbol[] = []): PhaseSymbol[] {
  for (const { symbol, inner } of outlines) {
    symbols.push(symbol);
    symbolsOf(inner, symbols);
  }
  return symbols;
}

function resultOf(step: CheckedObject, schema: Type | undefined): Type {
  if (step.has("command") || step.has("shell")) return commandResult(schema);
  if (step.has("ask")) return schema ?? approval();
  return step.has("apply") ? APPLIED : (schema ?? (step.has("prompt") ? PROSE : UNKNOWN));
}

function schemaOf(step: CheckedObject, schemas: Schemas): Schema | undefined {
  const node = step.get("schema");
  if (node?.kind === "object") return schemas.inPlace(node);
  if (node?.kind === "string" && node.value) return schemas.byName(node);
  return step.has("schema") ? ANY_SCHEMA : undefined;
}
