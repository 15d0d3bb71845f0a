import type { Range, WorkspaceEdit } from "vscode-languageserver";
import { isName } from "../../../grammar/reference.ts";
import { RESERVED_ROOTS } from "../../../grammar/vocabulary.ts";
import type { Analysis } from "../../../ir/analyse.ts";
import { replace } from "../../../ir/diagnostics/reporter.ts";
import { valuesOf } from "../../../ir/plan/references.ts";
import { Refusal } from "../../../runtime/contracts/job.ts";
import { callsOf, type Named, namedAt, occurrences, ownOccurrences } from "../documents/names.ts";
import type { Snapshot } from "../documents/snapshot.ts";
import { isBundled } from "../documents/workspace.ts";

export function prepareRename(snapshot: Snapshot, offset: number): { range: Range; placeholder: string } {
  const { at, declared } = renameable(snapshot, offset);
  return { range: snapshot.range(at), placeholder: declared.name };
}

/** Throws a `Refusal` where the workflow or a caller would not mean the same afterwards. */
export function rename(snapshot: Snapshot, offset: number, name: string): WorkspaceEdit {
  const named = renameable(snapshot, offset);
  if (name === named.declared.name) return { changes: {} };
  checkName(named, name);
  checkMeaning(named, name);
  if (named.declared.kind === "parameter") checkCallers(named.owner);
  const byFile = Map.groupBy(occurrences(named), ({ snapshot }) => snapshot);
  const changes = [...byFile].map(([file, found]) => [
    file.document.uri,
    found.map(({ span }) => file.textEdit(replace(span, name))),
  ]);
  return { changes: Object.fromEntries(changes) };
}

function renameable(snapshot: Snapshot, offset: number): Named {
  const named = namedAt(snapshot, offset);
  if (!named) throw new Refusal("Only a phase, a schema or a parameter can be renamed.");
  if (named.owner !== snapshot && isBundled(named.owner.document.uri)) {
    throw new Refusal("This parameter belongs to a workflow that comes with Ultra.");
  }
  checkReadable(named.owner);
  return named;
}

function checkReadable({ analysis, document }: Snapshot): void {
  const fault = analysis.diagnostics.find(({ code }) => code === "json-syntax");
  if (!fault) return;
  const where = `line ${document.positionAt(fault.span.start).line + 1} of ${fileName(document.uri)}`;
  throw new Refusal(`Fix the JSON on ${where} first: it may hide a use of the name.`);
}

function checkName({ owner, declared: { kind } }: Named, name: string): void {
  if (!isName(name)) throw new Refusal("A name has only letters, digits, _ and -, and starts with a letter or _.");
  if (kind === "phase" && RESERVED_ROOTS.includes(name)) throw new Refusal(`"${name}" is reserved.`);
  if (owner.declared.some((other) => other.kind === kind && other.name === name)) {
    throw new Refusal(`There is already a ${kind} named "${name}".`);
  }
}

/** Which braces are references depends on the names of the phases, and `{args}` passes parameters on by name. */
function checkMeaning(named: Named, name: string): void {
  const before = named.owner.analysis;
  const after = named.owner.analysisAfter(ownOccurrences(named).map(({ span }) => replace(span, name)));
  if (wording(after) !== wording(before)) {
    throw new Refusal(`With a phase named "${name}", some braces in the workflow's text would be read differently.`);
  }
  const errors = ({ diagnostics }: Analysis) => diagnostics.filter(({ severity }) => severity === "error");
  const known = new Set(errors(before).map(({ message }) => message));
  const added =
    errors(after).length > errors(before).length && errors(after).find(({ message }) => !known.has(message));
  if (added) throw new Refusal(`The new name would cause an error: ${added.message}.`);
}

/** The text around the references. */
function wording({ workflow }: Analysis): string {
  const values = (workflow?.phases ?? []).flatMap(({ lowered }) => valuesOf(lowered));
  const templates = values.map(([, value]) => (value.kind === "text" ? value.template : []));
  return JSON.stringify([workflow?.uses.length, templates.flat().filter((part) => typeof part === "string")]);
}

function checkCallers(callee: Snapshot): void {
  for (const { snapshot, phase } of callsOf(callee)) {
    checkReadable(snapshot);
    if (!phase.stepKeys.string("args")) continue;
    const where = `"${phase.symbol.id}" in ${fileName(snapshot.document.uri)}`;
    throw new Refusal(`The phase ${where} passes its arguments as one reference, whose fields cannot be renamed.`);
  }
}

function fileName(uri: string): string {
  return decodeURIComponent(uri.slice(uri.lastIndexOf("/") + 1));
}
