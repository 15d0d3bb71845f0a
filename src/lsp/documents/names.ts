// Finds what a name refers to, and everywhere that it occurs.
import type { Span, StringNode } from "../../../grammar/tree.ts";
import type { Analysis, Declared, PhaseModel } from "../../../ir/analyse.ts";
import { isKey, nodeAt, phaseAt } from "./node-context.ts";
import { type Snapshot, touches, withoutQuotes } from "./snapshot.ts";

/** A phase, schema, parameter or `each` name, and the workflow that declares it. */
export interface Named {
  owner: Snapshot;
  declared: Declared;
  /** The occurrence under the cursor. */
  at: Span;
}

export interface Occurrence {
  snapshot: Snapshot;
  span: Span;
  declares: boolean;
}

/** A key in a call's `args` names a parameter of the callee. */
export function namedAt(snapshot: Snapshot, offset: number): Named | undefined {
  for (const declared of snapshot.declared) {
    const { declaration, mentions } = declared;
    if (declaration && touches(declaration, offset))
      return { owner: snapshot, declared, at: withoutQuotes(declaration) };
    const at = mentions.find((mention) => touches(mention, offset));
    if (at) return { owner: snapshot, declared, at };
  }
  const context = nodeAt(snapshot.analysis, offset);
  if (context?.path !== "phases[].step.args.*" || !isKey(context)) return undefined;
  const owner = calleeOf(phaseAt(snapshot.analysis, offset), snapshot);
  const declared = owner?.declared.find(({ kind, name }) => kind === "parameter" && name === context.member?.key.value);
  return owner && declared && { owner, declared, at: withoutQuotes(context.node) };
}

export function calleeOf(phase: PhaseModel | undefined, { around }: Snapshot): Snapshot | undefined {
  const name = phase?.stepKeys.string("workflow");
  const source = name && around.library.workflow(name.value);
  return source && around.snapshotOf(source);
}

/** Every call of a workflow, in the saved workflows and the open ones. */
export function callsOf(callee: Snapshot): { snapshot: Snapshot; phase: PhaseModel; name: StringNode }[] {
  const wanted = callee.analysis.workflow?.keys.string("name")?.value;
  return callee.around.neighboursOf(callee).flatMap((snapshot) =>
    (snapshot.analysis.workflow?.phases ?? []).flatMap((phase) => {
      const name = phase.stepKeys.string("workflow");
      return name && name.value === wanted ? [{ snapshot, phase, name }] : [];
    }),
  );
}

export function ownOccurrences({ owner: snapshot, declared: { declaration, mentions } }: Named): Occurrence[] {
  const declarations = declaration ? [{ snapshot, span: withoutQuotes(declaration), declares: true }] : [];
  // A prompt file that is used twice has each mention twice.
  const distinct = [...new Map(mentions.map((span) => [span.start, span])).values()];
  return [...declarations, ...distinct.map((span) => ({ snapshot, span, declares: false }))];
}

/** For a parameter, also where its callers pass it. */
export function occurrences(named: Named): Occurrence[] {
  const { owner, declared } = named;
  const passed = (declared.kind === "parameter" ? callsOf(owner) : []).flatMap(({ snapshot, phase }) => {
    const args = phase.stepKeys.get("args");
    const members = args?.kind === "object" ? args.members.filter(({ key }) => key.value === declared.name) : [];
    return members.map(({ key }) => ({ snapshot, span: withoutQuotes(key), declares: false }));
  });
  return [...ownOccurrences(named), ...passed];
}

/** The prompt file whose path is at an offset. */
export function promptFileAt({ analysis }: Snapshot, offset: number): Analysis["files"][number] | undefined {
  return analysis.files.find(({ mentions }) => mentions.some((mention) => touches(mention, offset)));
}
