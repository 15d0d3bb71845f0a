import { locator, memberOf, type Node, type ObjectNode, type Span, type StringNode } from "../../grammar/tree.ts";
import { pointerNames, pointerTo } from "../common/json-schema.ts";
import { didYouMeanString, type Reporter } from "../diagnostics/reporter.ts";
import { validatorOf } from "../evaluation/validate.ts";
import type { JsonSchema } from "../plan/plan.ts";
import { typeOfSchema } from "../types/from-schema.ts";
import { type Type, UNKNOWN } from "../types/type.ts";
import { bundle, type Link, type SchemaSource } from "./bundle.ts";
import { inspectSchema, type SchemaRef } from "./inspect.ts";
import { IN_PLACE, innerSchemas } from "./keywords.ts";

export interface NamedSchema extends SchemaSource {
  name: string;
  declaration: StringNode;
  /** Where its name is written, without quotes. */
  mentions: Span[];
}

/** An invalid schema accepts anything and has an unknown type, so that it causes no further diagnostics. */
export interface Schema {
  json: JsonSchema;
  type: Type;
}

export const ANY_SCHEMA: Schema = { json: true, type: UNKNOWN };

/** A workflow's schemas: those under `schemas`, and those written in place, which may refer to them. */
export class Schemas {
  readonly named = new Map<string, NamedSchema>();
  readonly #reporter: Reporter;
  readonly #finished = new Map<SchemaSource, Schema>();
  readonly #targets = new Map<Node, { ref: StringNode; target: Node }>();
  readonly #explored = new Map<Node, "open" | "done">();

  constructor(declarations: ObjectNode | undefined, reporter: Reporter) {
    this.#reporter = reporter;
    for (const { key, value } of declarations?.members ?? []) {
      const source = { node: value ?? key, links: [], valid: value?.kind === "object" || isBoolean(value) };
      this.named.set(key.value, { name: key.value, declaration: key, mentions: [], ...source });
    }
    const sources = [...this.named.values()].filter(({ valid }) => valid);
    for (const source of sources) this.#inspect(source);
    for (const source of sources) this.#findLoops(source);
  }

  byName(node: StringNode): Schema {
    const schema = this.named.get(node.value);
    schema?.mentions.push({ start: node.start + 1, end: node.end - 1 });
    if (schema) return this.finish(schema);
    const advice = this.#reporter.suggest(
      node,
      this.named.keys(),
      "declare it under `schemas`, or write the schema here",
    );
    this.#reporter.report("unknown-schema", node, `there is no schema \`${node.value}\``, advice);
    this.#reporter.incomplete = true;
    return ANY_SCHEMA;
  }

  inPlace(node: Node): Schema {
    const source: SchemaSource = { node, links: [], valid: true };
    this.#inspect(source);
    this.#findLoops(source);
    return this.finish(source);
  }

  finish(source: SchemaSource): Schema {
    const known = this.#finished.get(source);
    if (known) return known;
    const json = bundle(source);
    const usable = json !== undefined && (source.links.length === 0 || this.#compiles(json, source));
    const schema = usable ? { json, type: typeOfSchema(json, source.name) } : ANY_SCHEMA;
    this.#finished.set(source, schema);
    return schema;
  }

  #inspect(source: SchemaSource): void {
    const before = this.#reporter.errors;
    for (const ref of inspectSchema(source.node, this.#reporter)) source.links.push(this.#link(ref, source));
    source.valid = this.#reporter.errors === before;
  }

  #link({ node, owner, base }: SchemaRef, source: SchemaSource): Link {
    const names = pointerNames(node.value);
    if (!names) {
      if (this.named.has(node.value) && !this.#reporter.source(source.node).includes('"$id"'))
        this.#dangling(node, [node.value]);
      return { node };
    }
    const named = names[0] === "schemas" && !memberOf(base, "schemas") ? this.named.get(names[1] ?? "") : undefined;
    const within = named ? names.slice(2) : names;
    const target = within.reduce(child, named?.node ?? base);
    if (target?.kind === "object" || isBoolean(target)) this.#targets.set(owner, { ref: node, target });
    else if (named?.valid !== false) this.#dangling(node, names);
    if (named) named.mentions.push(secondName(node, this.#reporter.text));
    return named || base === source.node ? { node, to: { source: named ?? source, names: within } } : { node };
  }

  #dangling(node: StringNode, names: string[]): void {
    const last = names.at(-1) ?? "";
    const meant = this.named.has(last) ? last : this.#reporter.nearest(last, this.named.keys());
    const help = "`#/$defs/NAME` is a part of this schema, and `#/schemas/NAME` is one of the workflow's";
    const advice = meant === undefined ? { help } : didYouMeanString(pointerTo(["schemas", meant]), node);
    this.#reporter.report("invalid-schema", node, `\`${node.value}\` leads to no schema`, advice);
    this.#reporter.incomplete = true;
  }

  /** A schema that comes back to itself without entering the value would keep the validator busy for ever. */
  #findLoops(source: SchemaSource): void {
    const explore = (node: Node, via: StringNode): void => {
      const state = this.#explored.get(node);
      if (state === "open") {
        this.#reporter.report("invalid-schema", via, "this `$ref` leads back to itself and never to a value", {
          help: "a schema may refer to itself only below `properties` or `items`",
        });
        source.valid = false;
      }
      if (state || node.kind !== "object") return;
      this.#explored.set(node, "open");
      const next = this.#targets.get(node);
      if (next) explore(next.target, next.ref);
      for (const inner of innerSchemas(node, IN_PLACE)) explore(inner, via);
      this.#explored.set(node, "done");
    };
    for (const { node, to } of source.links) {
      const target = to?.names.reduce(child, to.source.node);
      if (target) explore(target, node);
    }
  }

  /** References by `$id` or `$anchor` are left to the validator. */
  #compiles(json: JsonSchema, source: SchemaSource): boolean {
    try {
      validatorOf(json);
      return true;
    } catch (error) {
      if (error instanceof RangeError) throw error;
      const reason = (error instanceof Error ? error.message : String(error)).replace(/ in https:\S+$/, "");
      const at = source.links.find(({ to }) => !to)?.node ?? source.node;
      this.#reporter.report("invalid-schema", at, `this schema cannot be used: ${reason}`, {
        help: "a `$ref` must lead to a part of this file",
      });
      return false;
    }
  }
}

function isBoolean(node: Node | undefined): node is Node {
  return node?.kind === "scalar" && typeof node.value === "boolean";
}

function child(parent: Node | undefined, name: string): Node | undefined {
  return parent?.kind === "array" ? parent.elements[Number(name)] : memberOf(parent, name);
}

/** The span of NAME in `#/schemas/NAME/…`. */
function secondName(ref: StringNode, text: string): Span {
  const locate = locator(text, ref);
  const start = ref.value.indexOf("/", 2) + 1;
  return { start: locate(start), end: locate(`${ref.value}/`.indexOf("/", start)) };
}
