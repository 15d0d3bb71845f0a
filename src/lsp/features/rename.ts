import type { Range, WorkspaceEdit } from "vscode-languageserver";
import { isName } from "../../../grammar/reference.ts";
import type { Span } from "../../../grammar/tree.ts";
import { RESERVED_ROOTS } from "../../../grammar/vocabulary.ts";
import type { Analysis } from "../../../ir/analyse.ts";
import { isJsonObject } from "../../../ir/common/json.ts";
import { replace } from "../../../ir/diagnostics/reporter.ts";
import { valuesOf } from "../../../ir/plan/references.ts";
import { Refusal } from "../../../runtime/contracts/job.ts";
import { besideReference, type Field, fieldAt, fieldOccurrences, hasSibling } from "../documents/fields.ts";
import { callsOf, type Named, namedAt, type Occurrence, occurrences } from "../documents/names.ts";
import { type Changes, type Snapshot, workspaceEdit } from "../documents/snapshot.ts";
import { fileName, isBundled } from "../documents/uris.ts";

interface Renameable {
  name: string;
  at: Span;
  owners: Snapshot[];
  /** Throws a `Refusal` for a new name that is taken. */
  occurrences(name: string): Occurrence[];
}

export function prepareRename(snapshot: Snapshot, offset: number): { range: Range; placeholder: string } {
  const { at, name } = renameable(snapshot, offset);
  return { range: snapshot.range(at), placeholder: name };
}

/** Throws a `Refusal` where a workflow that it touches would not mean the same afterwards. */
export function rename(snapshot: Snapshot, offset: number, name: string): WorkspaceEdit {
  const target = renameable(snapshot, offset);
  if (name === target.name) return { changes: {} };
  if (!isName(name)) throw new Refusal("A name has only letters, digits, _ and -, and starts with a letter or _.");
  const changes = target.occurrences(name).map(({ snapshot, span }) => ({ snapshot, edit: replace(span, name) }));
  const edit = workspaceEdit(changes);
  // A prompt file may also belong to workflows in which the name means something else.
  const readers = Object.keys(edit.changes ?? {}).flatMap((uri) => snapshot.around.viewsOf(uri));
  const callers = target.owners.flatMap(callsOf);
  const affected = new Map(
    [...changes, ...readers, ...callers].map(({ snapshot }) => [snapshot.document.uri, snapshot]),
  );
  for (const workflow of affected.values()) checkMeaning(workflow, changes, name);
  return edit;
}

function renameable(snapshot: Snapshot, offset: number): Renameable {
  const named = namedAt(snapshot, offset);
  const field = named ? undefined : fieldAt(snapshot, offset);
  const target = named ? renameableName(named) : field && renameableField(field);
  if (!target) {
    throw new Refusal("Only a phase, a schema, a schema's field, a parameter or the name in an `each` can be renamed.");
  }
  for (const owner of target.owners) {
    if (owner !== snapshot && isBundled(owner.document.uri)) {
      throw new Refusal("This name belongs to a workflow that comes with Ultra.");
    }
    checkReadable(owner);
  }
  return target;
}

function renameableName(named: Named): Renameable {
  const { owner, declared, at } = named;
  const { kind } = declared;
  const isRoot = kind === "phase" || kind === "variable";
  return {
    name: declared.name,
    at,
    owners: [owner],
    occurrences(name) {
      if (isRoot && RESERVED_ROOTS.includes(name)) throw new Refusal(`"${name}" is reserved.`);
      // Two `each` lines may use one name, unless one is inside the other, which the compiler reports.
      const rivals = kind === "variable" ? ["phase"] : kind === "phase" ? ["phase", "variable"] : [kind];
      const taken = owner.declared.find((other) => rivals.includes(other.kind) && other.name === name);
      if (taken) throw new Refusal(`There is already a ${taken.kind} named "${name}".`);
      if (kind === "parameter") checkCallers(owner);
      return occurrences(named);
    },
  };
}

function renameableField(field: Field): Renameable {
  return {
    ...field,
    owners: field.groups.map(({ snapshot }) => snapshot),
    occurrences(name) {
      if (hasSibling(field, name)) throw new Refusal(`There is already a field named "${name}".`);
      if (besideReference(field)) {
        throw new Refusal(`A schema names "${field.name}" beside a $ref, where it may or may not mean this field.`);
      }
      return fieldOccurrences(field);
    },
  };
}

function checkReadable({ analysis, document }: Snapshot): void {
  const fault = analysis.diagnostics.find(({ code }) => code === "json-syntax");
  if (!fault) return;
  const where = `line ${document.positionAt(fault.span.start).line + 1} of ${fileName(document.uri)}`;
  throw new Refusal(`Fix the JSON on ${where} first: it may hide a use of the name.`);
}

/** Which braces are references depends on the names of the phases, and `{args}` passes parameters on by name. */
function checkMeaning(workflow: Snapshot, changes: Changes, name: string): void {
  const before = workflow.analysis;
  const after = workflow.analysisAfterChanges(changes);
  const file = fileName(workflow.document.uri);
  if (wording(after) !== wording(before)) {
    throw new Refusal(`With the name "${name}", some braces in the text of ${file} would be read differently.`);
  }
  const errors = ({ diagnostics }: Analysis) => diagnostics.filter(({ severity }) => severity === "error");
  const known = new Set(errors(before).map(({ message }) => message));
  const added =
    errors(after).length > errors(before).length && errors(after).find(({ message }) => !known.has(message));
  if (added) throw new Refusal(`The new name would cause an error in ${file}: ${added.message}.`);
}

/** The text around the references. */
function wording({ workflow }: Analysis): string {
  const values = (workflow?.phases ?? []).flatMap(({ lowered }) => valuesOf(lowered));
  const templates = values.flatMap(([, value]) => (value.kind === "text" ? [value.template] : []));
  const withoutNames = (key: string, value: unknown) =>
    key === "as" || (isJsonObject(value) && "root" in value) ? undefined : value;
  return JSON.stringify([workflow?.uses.length, templates], withoutNames);
}

function checkCallers(callee: Snapshot): void {
  for (const { snapshot, phase } of callsOf(callee)) {
    checkReadable(snapshot);
    if (!phase.stepKeys.string("args")) continue;
    const where = `"${phase.symbol.id}" in ${fileName(snapshot.document.uri)}`;
    throw new Refusal(`The phase ${where} passes its arguments as one reference, whose fields cannot be renamed.`);
  }
}
