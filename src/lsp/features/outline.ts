import { type DocumentSymbol, type SymbolInformation, SymbolKind } from "vscode-languageserver";
import { memberOf, type Node, type Span, type StringNode } from "../../../grammar/tree.ts";
import { type PhaseModel, printType, type WorkflowModel } from "../../../ir/analyse.ts";
import { oneLine } from "../../render/terminal.ts";
import type { Snapshot } from "../documents/snapshot.ts";

interface OutlineItem {
  name: StringNode;
  kind: SymbolKind;
  whole: Span;
  detail?: string | undefined;
  children?: OutlineItem[];
}

export function outline(snapshot: Snapshot): DocumentSymbol[] {
  const symbol = ({ name, kind, whole, detail, children }: OutlineItem): DocumentSymbol => ({
    // Editors reject a blank name.
    name: oneLine(name.value) || '""',
    detail: detail && oneLine(detail),
    kind,
    range: snapshot.range({ start: Math.min(whole.start, name.start), end: Math.max(whole.end, name.end) }),
    selectionRange: snapshot.range(name),
    children: children?.map(symbol),
  });
  const { workflow } = snapshot.analysis;
  return workflow ? sections(workflow).map(symbol) : [];
}

/** For an editor that takes no nested symbols. */
export function flatOutline(snapshot: Snapshot): SymbolInformation[] {
  const { uri } = snapshot.document;
  const flat = (symbols: DocumentSymbol[] = [], containerName?: string): SymbolInformation[] =>
    symbols.flatMap(({ name, kind, range, children }) => [
      { name, kind, location: { uri, range }, containerName },
      ...flat(children, name),
    ]);
  return flat(outline(snapshot));
}

function sections({ keys, parameters, schemas, topLevel }: WorkflowModel): OutlineItem[] {
  const params = memberOf(keys.get("args"), "params");
  const children: Record<string, OutlineItem[]> = {
    args: [...parameters.values()].flatMap(({ declaration, type }) =>
      declaration
        ? {
            ...entry(declaration, memberOf(params, declaration.value), SymbolKind.Variable),
            detail: printType(type, 0),
          }
        : [],
    ),
    schemas: [...schemas.values()].map(({ declaration, node }) => entry(declaration, node, SymbolKind.Struct)),
    phases: topLevel.flatMap(phaseEntry),
    return: [],
    report: [],
  };
  return keys.members.flatMap(({ key, value }) =>
    Object.hasOwn(children, key.value)
      ? { ...entry(key, value, SymbolKind.Namespace), children: children[key.value] }
      : [],
  );
}

function phaseEntry({ symbol: { declaration, kind }, keys, stepKeys, inner }: PhaseModel): OutlineItem[] {
  const detail = [kind, stepKeys.string("summary")?.value].filter(Boolean).join(": ");
  const children = inner.length > 0 ? inner.flatMap(phaseEntry) : undefined;
  return declaration ? [{ ...entry(declaration, keys.node, SymbolKind.Function), detail, children }] : [];
}

function entry(name: StringNode, value: Node | undefined, kind: SymbolKind): OutlineItem {
  return { name, kind, whole: value ?? name };
}
