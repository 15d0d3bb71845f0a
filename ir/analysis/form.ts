import type { Shape } from "../../grammar/schema.ts";
import type { Member, Node, ObjectNode, Span, StringNode } from "../../grammar/tree.ts";

/** The keys of one object of the workflow. One that was misspelt or misplaced is here as it was meant. */
export class Form {
  readonly shape: Shape;
  readonly node: ObjectNode | undefined;
  readonly members = new Map<string, Member>();
  /** The keys that its shape does not have. */
  strays: Member[] = [];

  constructor(node: Node | undefined, shape: Shape) {
    this.shape = shape;
    this.node = node?.kind === "object" ? node : undefined;
    for (const member of this.node?.members ?? []) {
      if (this.takes(member.key.value)) this.members.set(member.key.value, member);
      else this.strays.push(member);
    }
  }

  takes(key: string): boolean {
    return Object.hasOwn(this.shape.properties ?? {}, key);
  }

  has(key: string): boolean {
    return this.members.has(key);
  }

  get(key: string): Node | undefined {
    return this.members.get(key)?.value;
  }

  string(key: string): StringNode | undefined {
    const node = this.get(key);
    return node?.kind === "string" ? node : undefined;
  }

  /** Where the key is written or, without it, the object's opening brace. */
  at(key?: string): Span {
    const start = this.node?.start ?? 0;
    return this.members.get(key ?? "")?.key ?? { start, end: this.node ? start + 1 : start };
  }
}
