import { memberOf, type Node, type StringNode, toJson } from "../../grammar/tree.ts";
import { isJsonObject, type Json } from "../common/json.ts";
import { pointerTo } from "../common/json-schema.ts";
import type { JsonSchema } from "../plan/plan.ts";

export interface SchemaSource {
  name?: string;
  node: Node;
  links: Link[];
  valid: boolean;
}

/** A `$ref`. Without `to`, it goes by `$id` or `$anchor` and needs no rewriting. */
export interface Link {
  node: StringNode;
  to?: { source: SchemaSource; names: string[] };
}

/** Makes a schema self-contained, by copying the named schemas that it refers to into its `$defs`. */
export function bundle(root: SchemaSource): JsonSchema | undefined {
  const sources = new Set([root]);
  for (const source of sources) {
    if (!source.valid) return undefined;
    for (const { to } of source.links) if (to) sources.add(to.source);
  }
  const alias = aliased(root);
  if (alias) return bundle(alias);
  const defined = memberOf(root.node, "$defs");
  const taken = new Set(defined?.kind === "object" ? defined.members.map(({ key }) => key.value) : []);
  const keys = freeKeys([...sources].slice(1), taken);
  const refs = rewrittenRefs([...sources], keys);
  const own = toJson(root.node, refs);
  if (!isJsonObject(own)) return own === true;
  if (keys.size === 0) return own;
  const added = [...keys].map(([{ node }, key]) => [key, asPart(toJson(node, refs))]);
  return { ...own, $defs: { ...(isJsonObject(own.$defs) ? own.$defs : {}), ...Object.fromEntries(added) } };
}

/** The named schema, where one that is written in place is nothing but a `$ref` to it. */
function aliased({ name, node, links: [link] }: SchemaSource): SchemaSource | undefined {
  const isBare = node.kind === "object" && node.members.length === 1 && node.members[0]?.value === link?.node;
  return isBare && name === undefined && link?.to?.names.length === 0 ? link.to.source : undefined;
}

function rewrittenRefs(sources: SchemaSource[], keys: Map<SchemaSource, string>): Map<Node, Json> {
  const refs = new Map<Node, Json>();
  for (const { node, to } of sources.flatMap(({ links }) => links)) {
    const key = to && keys.get(to.source);
    if (to) refs.set(node, pointerTo(key === undefined ? to.names : ["$defs", key, ...to.names]));
  }
  return refs;
}

function freeKeys(sources: SchemaSource[], taken: Set<string>): Map<SchemaSource, string> {
  return new Map(
    sources.map((source) => {
      let key = source.name ?? "";
      while (taken.has(key)) key += "_";
      taken.add(key);
      return [source, key];
    }),
  );
}

/** With its own `$id`, a copy's rewritten references would resolve against the copy. */
function asPart(schema: Json): Json {
  if (!isJsonObject(schema)) return schema;
  const { $id: _id, $schema: _draft, ...part } = schema;
  return part;
}
