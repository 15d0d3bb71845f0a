import { pathToFileURL } from "node:url";
import { type DocumentHighlight, DocumentHighlightKind, type Location, Range } from "vscode-languageserver";
import { fieldAt, fieldOccurrences, propertiesOf } from "../documents/fields.ts";
import { calleeOf, callsOf, namedAt, occurrences, ownOccurrences, promptFileAt } from "../documents/names.ts";
import { isKey, nodeAt, phaseAt } from "../documents/node-context.ts";
import { partsOf, useAt } from "../documents/parts.ts";
import { isIn, type Snapshot, touches, withoutQuotes } from "../documents/snapshot.ts";

/** A parameter that only its uses declare is defined by the first of them, and `item` by `over`. */
export function definition(snapshot: Snapshot, offset: number): Location | Location[] | null {
  const { analysis, around } = snapshot;
  const named = namedAt(snapshot, offset);
  const [first] = named ? ownOccurrences(named) : [];
  if (first) return first.snapshot.location(first.span);

  const field = fieldAt(snapshot, offset);
  if (field) return propertiesOf(field.groups, field.name).map(({ snapshot, span }) => snapshot.location(span));

  const phase = phaseAt(analysis, offset);
  const use = useAt(analysis, offset);
  if (use) {
    const onItem = partsOf(use, analysis).some(({ role, span }) => role === "item" && touches(span, offset));
    const fanout = onItem && use.reads.find(({ selector }) => selector.root.name === "item")?.of;
    const over = analysis.workflow?.phases.find(({ symbol }) => symbol === fanout)?.keys.get("over");
    return over ? snapshot.location(over) : null;
  }
  const prompt = promptFileAt(snapshot, offset);
  if (prompt) return snapshot.location({ start: prompt.start, end: prompt.start });

  const context = nodeAt(analysis, offset);
  if (context?.path === "phases[].step.workflow") {
    const callee = calleeOf(phase, snapshot);
    return callee ? nameOf(callee) : null;
  }
  const name = context?.path === "phases[].step.role" && phase?.stepKeys.string("role");
  const role = name && around.library.role(name.value);
  const file = role && "file" in role && role.file;
  return file ? { uri: pathToFileURL(file).href, range: Range.create(0, 0, 0, 0) } : null;
}

/** On a workflow's name, its calls. */
export function references(snapshot: Snapshot, offset: number, withDeclaration: boolean): Location[] {
  const named = namedAt(snapshot, offset);
  const field = named ? undefined : fieldAt(snapshot, offset);
  const found = named ? occurrences(named) : field && fieldOccurrences(field);
  if (found) {
    const wanted = found.filter(({ declares }) => withDeclaration || !declares);
    return wanted.map(({ snapshot, span }) => snapshot.location(span));
  }
  const workflow = workflowNamedAt(snapshot, offset);
  if (!workflow) return [];
  const calls = callsOf(workflow).map(({ snapshot, name }) => snapshot.location(withoutQuotes(name)));
  return withDeclaration ? [nameOf(workflow), ...calls] : calls;
}

export function highlights(snapshot: Snapshot, offset: number): DocumentHighlight[] {
  const named = namedAt(snapshot, offset);
  const view = snapshot.viewAt(offset);
  const own = named?.owner === snapshot ? ownOccurrences(named) : [];
  return own
    .filter(({ span }) => isIn(view, span))
    .map(({ span, declares }) => ({
      range: snapshot.range(span),
      kind: declares ? DocumentHighlightKind.Write : DocumentHighlightKind.Read,
    }));
}

function workflowNamedAt(snapshot: Snapshot, offset: number): Snapshot | undefined {
  const context = nodeAt(snapshot.analysis, offset);
  if (!context || isKey(context)) return undefined;
  if (context.path === "name") return snapshot;
  return context.path === "phases[].step.workflow" ? calleeOf(phaseAt(snapshot.analysis, offset), snapshot) : undefined;
}

function nameOf(snapshot: Snapshot): Location {
  const name = snapshot.analysis.workflow?.keys.string("name");
  return snapshot.location(name ? withoutQuotes(name) : { start: 0, end: 0 });
}
