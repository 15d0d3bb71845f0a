import type { Shape } from "../../grammar/shape.ts";
import type { Member, Node, ObjectNode, Span, StringNode } from "../../grammar/tree.ts";

const NONE: readonly Member[] = [];

/** The keys of one object of the workflow. Once reported, a misspelt or misplaced key counts as if it were right. */
export class CheckedObject {
  readonly shape: Shape;
  readonly node: ObjectNode | undefined;
  /** A list, because there are too few for a map to be faster. */
  members: readonly Member[];
  /** The keys that its shape does not have. */
  strays: readonly Member[] = NONE;

  constructor(node: Node | undefined, shape: Shape) {
    this.shape = shape;
    this.node = node?.kind === "object" ? node : undefined;
    this.members = this.node?.members ?? NONE;
    if (this.members.every(({ key }) => this.takes(key.value))) return;
    this.strays = this.members.filter(({ key }) => !this.takes(key.value));
    this.members = this.members.filter(({ key }) => this.takes(key.value));
  }

  takes(key: string): boolean {
    return this.shape.properties !== undefined && Object.hasOwn(this.shape.properties, key);
  }

  add({ key, value }: Member, name = key.value): void {
    this.members = [...this.members, { key: { ...key, value: name }, value }];
  }

  remove(name: string): void {
    this.members = this.members.filter(({ key }) => key.value !== name);
  }

  has(key: string): boolean {
    return this.#member(key) !== undefined;
  }

  get(key: string): Node | undefined {
    return this.#member(key)?.value;
  }

  string(key: string): StringNode | undefined {
    const node = this.get(key);
    return node?.kind === "string" ? node : undefined;
  }

  flag(key: string): boolean | undefined {
    const node = this.get(key);
    return node?.kind === "scalar" ? node.value === true : undefined;
  }

  /** Where the key is written or, without it, the object's opening brace. */
  at(key?: string): Span {
    const start = this.node?.start ?? 0;
    return this.#member(key)?.key ?? { start, end: this.node ? start + 1 : start };
  }

  #member(name: string | undefined): Member | undefined {
    for (const member of this.members) if (member.key.value === name) return member;
    return undefined;
  }
}
