import type { JsonObject } from "../common/json.ts";
import { LIMITS } from "../common/limits.ts";
import type { Span } from "../diagnostics/diagnostic.ts";
import type { JsonSchema } from "../plan/plan.ts";

export type DemandedKind = "object" | "array" | "string" | "number" | "boolean";

/** What the uses of a parameter without a schema ask of it, or of a part of it. */
export class Demand {
  kind: { name: DemandedKind; at: Span } | undefined;
  /** The kinds of the literals that it is tested for equality with. */
  readonly compared = new Set<string>();
  /** The parameters of called workflows that it is passed to. */
  readonly passedTo = new Set<JsonSchema>();
  /** Its workflow has been compiled, so uses in a caller no longer add to it. */
  settled = false;
  readonly #fields = new Map<string, Demand>();
  readonly #depth: number;
  #element: Demand | undefined;

  constructor(depth = 0) {
    this.#depth = depth;
  }

  /** Absent below the depth to which a schema is inferred. */
  field(name: string): Demand | undefined {
    const field = this.#fields.get(name) ?? this.#part();
    if (field) this.#fields.set(name, field);
    return field;
  }

  element(): Demand | undefined {
    this.#element ??= this.#part();
    return this.#element;
  }

  #part(): Demand | undefined {
    return this.#depth < LIMITS.nesting ? new Demand(this.#depth + 1) : undefined;
  }

  /** A part may also be null, as an absent field is. */
  settle(isPart = false): JsonSchema {
    this.settled = true;
    const own: JsonObject = {};
    const kinds = this.kind ? [this.kind.name] : [...this.compared].filter((kind) => kind !== "null");
    // Only `.length` reads a field without saying that this is an object.
    if (!this.kind && this.#fields.size > 0) kinds.push("object", "array");
    if (kinds.length > 0 && (isPart || this.compared.has("null"))) kinds.push("null");
    if (kinds.length > 0) own.type = kinds.length === 1 ? (kinds[0] ?? null) : kinds;
    if (this.#element) own.items = this.#element.settle(true);
    if (this.#fields.size > 0) {
      own.properties = Object.fromEntries([...this.#fields].map(([name, field]) => [name, field.settle(true)]));
      own.additionalProperties = true;
    }
    return isPart ? own : withPassed(own, [...this.passedTo]);
  }
}

function withPassed(own: JsonObject, passed: JsonSchema[]): JsonSchema {
  const [only] = passed;
  if (only !== undefined && passed.length === 1 && Object.keys(own).length === 0) return only;
  // Inside another schema a `$ref` would resolve against the wrong root. The call checks those when it runs.
  const movable = passed.filter((schema) => !JSON.stringify(schema).includes('"$ref"'));
  return movable.length > 0 ? { ...own, allOf: movable } : own;
}
