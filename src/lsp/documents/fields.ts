// Links the fields that references read to the schemas that declare them.
//
// Types do not record where they came from. So a marker property is put beside each declaration of the name, and the
// text is analysed again: the markers in the type before a field say which declarations it reads.
import { memberOf, type Node, type ObjectNode, type Span, type StringNode, stringsOf } from "../../../grammar/tree.ts";
import { type Analysis, fieldNames, type Type, type WorkflowModel } from "../../../ir/analyse.ts";
import { insert } from "../../../ir/diagnostics/reporter.ts";
import { IN_PLACE, innerSchemas, KEYWORDS } from "../../../ir/schemas/keywords.ts";
import { calleeOf, callsOf, type Occurrence } from "./names.ts";
import { partsOf } from "./parts.ts";
import { type Changes, type Snapshot, touches, withoutQuotes } from "./snapshot.ts";

/** The schemas that describe one value: a schema with its `allOf`, `anyOf`, `if` and the like. */
interface SchemaGroup {
  snapshot: Snapshot;
  schemas: ObjectNode[];
}

export interface Field {
  name: string;
  /** The occurrence under the cursor. */
  at: Span;
  /** More than one where a union has the field in several branches. */
  groups: SchemaGroup[];
}

interface Mention {
  span: Span;
  name: string;
  /** Of the object that it is read from. */
  type: Type | undefined;
}

const MARKER = "_declared_";
const BELOW = new Set([...KEYWORDS.keys()].filter((keyword) => !IN_PLACE.has(keyword)));

export function fieldAt(snapshot: Snapshot, offset: number): Field | undefined {
  for (const group of groupsOf(snapshot)) {
    const node = namesIn(group).find((name) => touches(name, offset));
    if (node && propertiesOf([group], node.value).length > 0)
      return { name: node.value, at: withoutQuotes(node), groups: [group] };
  }
  const mention = mentionsIn(snapshot.analysis, snapshot).find(({ span }) => touches(span, offset));
  if (!mention) return undefined;
  const { name, span } = mention;
  const groups = linksOf(name, [snapshot]).find((link) => link.span.start === span.start)?.groups;
  return groups && { name, at: span, groups };
}

/** Where the groups declare the name, each with the field's own schema. */
export function propertiesOf(groups: SchemaGroup[], name: string): (Occurrence & { schema: Node | undefined })[] {
  return groups.flatMap(({ snapshot, schemas }) =>
    schemas
      .flatMap((schema) => membersOf(schema, "properties"))
      .filter(({ key }) => key.value === name)
      .map(({ key, value }) => ({ snapshot, span: withoutQuotes(key), declares: true, schema: value })),
  );
}

/** In the schemas, and in every workflow that can read it. Declarations that one reference reads count as one field. */
export function fieldOccurrences({ name, groups: start }: Field): Occurrence[] {
  const owners = start.map(({ snapshot }) => snapshot);
  const links = linksOf(
    name,
    closure(owners, (callee) => callsOf(callee).map(({ snapshot }) => snapshot)),
  );
  const same = (a: SchemaGroup, b: SchemaGroup) =>
    a.snapshot.document.uri === b.snapshot.document.uri && a.schemas[0]?.start === b.schemas[0]?.start;
  const groups = [...start];
  const reached = new Set<Occurrence>();
  for (const group of groups) {
    for (const link of links.filter((link) => link.groups.some((other) => same(group, other)))) {
      reached.add(link);
      groups.push(...link.groups.filter((other) => !groups.some((known) => same(known, other))));
    }
  }
  const inSchemas = groups.flatMap((group) => {
    const declarations = propertiesOf([group], name).map(({ span }) => span.start);
    const spans = namesIn(group).flatMap((node) => (node.value === name ? withoutQuotes(node) : []));
    return spans.map((span) => ({ snapshot: group.snapshot, span, declares: declarations.includes(span.start) }));
  });
  return [...inSchemas, ...reached];
}

/** Whether one of the field's own schemas already uses this name. */
export function hasSibling({ groups }: Field, name: string): boolean {
  return groups.some((group) => namesIn(group).some(({ value }) => value === name));
}

/** A place where the name stands beside a `$ref`, and so may be about a field that another schema declares. */
export function besideReference({ name, groups }: Field): Span | undefined {
  return groups
    .flatMap(({ snapshot }) => groupsOf(snapshot))
    .filter(({ schemas }) => schemas.some((schema) => memberOf(schema, "$ref")))
    .flatMap(namesIn)
    .find(({ value }) => value === name);
}

/** Each mention of the name in these workflows, with the declarations that it reads. */
function linksOf(name: string, readers: Snapshot[]): (Occurrence & { groups: SchemaGroup[] })[] {
  const calleesOf = (caller: Snapshot) =>
    (caller.analysis.workflow?.phases ?? []).flatMap((phase) => calleeOf(phase, caller) ?? []);
  const groups = closure(readers, calleesOf).flatMap(groupsOf);
  const markers: Changes = groups.flatMap((group, index) =>
    propertiesOf([group], name).map(({ snapshot, span }) => ({
      snapshot,
      edit: insert(span.start - 1, `"${MARKER}${index}": true, `),
    })),
  );
  return readers.flatMap((snapshot) => {
    const marked = mentionsIn(snapshot.analysisAfterChanges(markers), snapshot);
    return mentionsIn(snapshot.analysis, snapshot).flatMap((mention, index) => {
      const type = mention.name === name ? marked[index]?.type : undefined;
      const found = (type ? fieldNames(type) : []).filter((field) => field.startsWith(MARKER));
      const read = found.flatMap((marker) => groups[Number(marker.slice(MARKER.length))] ?? []);
      return read.length > 0 ? [{ snapshot, span: mention.span, declares: false, groups: read }] : [];
    });
  });
}

/** Every field that a reference or a `votes.on` reads. */
function mentionsIn(analysis: Analysis, snapshot: Snapshot): Mention[] {
  const { uses = [], phases = [] } = analysis.workflow ?? {};
  const read = uses.flatMap((use) => partsOf(use, analysis)).flatMap((part) => (part.role === "field" ? part : []));
  const votes = phases.flatMap(({ stepKeys, symbol }) => {
    const on = memberOf(stepKeys.get("votes"), "on");
    return on?.kind === "string" ? { span: withoutQuotes(on), name: on.value, type: symbol.result } : [];
  });
  return [...read.map(({ span, name, before }) => ({ span: snapshot.nameIn(span), name, type: before })), ...votes];
}

function groupsOf(snapshot: Snapshot): SchemaGroup[] {
  const { workflow } = snapshot.analysis;
  const pending = workflow ? rootSchemas(workflow) : [];
  const groups: SchemaGroup[] = [];
  for (const root of pending) {
    const schemas = root?.kind === "object" ? [root] : [];
    for (const schema of schemas) {
      schemas.push(...innerSchemas(schema, IN_PLACE).filter((inner) => inner.kind === "object"));
      pending.push(...innerSchemas(schema, BELOW));
    }
    groups.push({ snapshot, schemas });
  }
  return groups;
}

function rootSchemas({ keys, schemas, phases }: WorkflowModel): (Node | undefined)[] {
  return [
    ...membersOf(keys.get("args"), "params").map(({ value }) => value),
    ...[...schemas.values()].map(({ node }) => node),
    ...phases.map(({ stepKeys }) => stepKeys.get("schema")),
  ];
}

/** Every string in the group that names a property. */
function namesIn({ schemas }: SchemaGroup): StringNode[] {
  return schemas.flatMap((schema) => [
    ...["properties", "dependentRequired", "dependentSchemas", "dependencies"]
      .flatMap((keyword) => membersOf(schema, keyword))
      .flatMap(({ key, value }) => [key, ...stringsOf(value)]),
    ...stringsOf(memberOf(schema, "required")),
  ]);
}

function membersOf(parent: Node | undefined, key: string): ObjectNode["members"] {
  const node = memberOf(parent, key);
  return node?.kind === "object" ? node.members : [];
}

/** These workflows and all that `next` leads to, once each. */
function closure(start: Snapshot[], next: (snapshot: Snapshot) => Snapshot[]): Snapshot[] {
  const found = new Map(start.map((snapshot) => [snapshot.document.uri, snapshot]));
  for (const snapshot of found.values()) {
    for (const other of next(snapshot)) if (!found.has(other.document.uri)) found.set(other.document.uri, other);
  }
  return [...found.values()];
}
