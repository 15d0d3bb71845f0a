// The grammar of a reference, as a Chevrotain parser.

import { EmbeddedActionsParser, type IToken } from "chevrotain";
import { type Parsed, parsePlainReference } from "./plain.ts";
import type {
  FilterSyntax,
  LiteralSyntax,
  ReferenceSyntax,
  SegmentSyntax,
  SelectorSyntax,
  TestSyntax,
  Wanted,
} from "./reference.ts";
import { FILTER_TOKENS, TOKENS as T, tokenize } from "./tokens.ts";
import type { Locator } from "./tree.ts";
import type { FilterName, OperandForm } from "./vocabulary.ts";

const wanted = (ERR_MSG: Wanted) => ({ ERR_MSG });

/** Each rule adds to the node that it is given, so what was read before a fault is kept for the editor. */
class ReferenceParser extends EmbeddedActionsParser {
  locate: Locator = (index) => index;
  filters: FilterSyntax[] = [];

  constructor() {
    super(Object.values({ ...T, ...FILTER_TOKENS }), {
      maxLookahead: 1,
      skipValidations: true,
      errorMessageProvider: {
        buildMismatchTokenMessage: () => "end",
        buildNotAllInputParsedMessage: () => "end",
        buildNoViableAltMessage: ({ customUserDescription }) => customUserDescription ?? "end",
        buildEarlyExitMessage: ({ customUserDescription }) => customUserDescription ?? "end",
      },
    });
    this.performSelfAnalysis();
  }

  reference = this.RULE("reference", (node: ReferenceSyntax) => {
    this.SUBRULE(this.selector, { ARGS: [node] });
    this.OPTION(() => this.SUBRULE(this.test, { ARGS: [(test) => (node.test = test)] }));
    this.MANY(() => {
      this.CONSUME(T.Pipe);
      this.SUBRULE(this.filter);
    });
    this.CONSUME(T.Close, wanted("end"));
  });

  private selector = this.RULE("selector", (owner: { selector?: SelectorSyntax }) => {
    const root = this.CONSUME(T.Name, wanted("root"));
    const segments: SegmentSyntax[] = [];
    this.ACTION(() => {
      owner.selector = { root: { name: root.image, start: this.startOf(root), end: this.endOf(root) }, segments };
    });
    this.SUBRULE(this.segments, { ARGS: [segments] });
  });

  private segments = this.RULE("segments", (segments: SegmentSyntax[]) => {
    this.MANY(() => {
      const segment = this.OR(this.segmentForms);
      this.ACTION(() => segments.push(segment));
    });
  });

  private segmentForms = [
    {
      ALT: (): SegmentSyntax => {
        const field = this.CONSUME(T.Field);
        return { key: field.image.slice(1), start: this.locate(field.startOffset + 1), end: this.endOf(field) };
      },
    },
    {
      ALT: (): SegmentSyntax => {
        const open = this.CONSUME(T.OpenBracket);
        const token = this.OPTION(() => this.CONSUME(T.Key));
        const close = this.CONSUME(T.CloseBracket, wanted(token ? "]" : "index"));
        const key = token ? this.ACTION(() => keyOf(token)) : null;
        return { key, start: this.startOf(open), end: this.endOf(close) };
      },
    },
  ];

  private test = this.RULE("test", (keep: (test: TestSyntax) => void) => {
    const test: TestSyntax = { operator: "in", literals: [], start: 0, end: 0 };
    const begin = (operator: string, first: IToken, last = first) =>
      this.ACTION(() => keep(Object.assign(test, { operator, start: this.startOf(first), end: this.endOf(last) })));
    const comparison = () => {
      const operator = this.CONSUME(T.Comparison);
      begin(operator.image, operator);
      this.SUBRULE(this.value, { ARGS: [test] });
    };
    const membership = () => {
      const not = this.OPTION(() => this.CONSUME(T.Not));
      const operator = this.CONSUME(T.In, wanted("in"));
      begin(not ? "not in" : "in", not ?? operator, operator);
      const literals = () => this.SUBRULE(this.literals, { ARGS: [test.literals] });
      const selector = () => this.SUBRULE(this.selector, { ARGS: [test] });
      this.OR1({ DEF: [{ ALT: literals }, { ALT: selector }], ...wanted("list") });
    };
    this.OR([{ ALT: comparison }, { ALT: membership }]);
  });

  /** `true`, `false` and `null` are names too, so the literal comes first. */
  private value = this.RULE("value", (owner: Pick<FilterSyntax, "literals" | "selector">) => {
    const literal = () => {
      const token = this.CONSUME(T.Literal);
      this.ACTION(() => Object.assign(owner, { literals: [this.literalOf(token)] }));
    };
    const selector = () => this.SUBRULE(this.selector, { ARGS: [owner] });
    this.OR({ DEF: [{ ALT: literal }, { ALT: selector }], ...wanted("value") });
  });

  private literals = this.RULE("literals", (literals: LiteralSyntax[]) => {
    const add = (token: IToken) => this.ACTION(() => literals.push(this.literalOf(token)));
    this.CONSUME(T.OpenBracket, wanted("["));
    add(this.CONSUME(T.Literal, wanted("literal")));
    this.MANY(() => {
      this.CONSUME(T.Comma);
      add(this.CONSUME1(T.Literal, wanted("literal")));
    });
    this.CONSUME(T.CloseBracket, wanted("]"));
  });

  private filter = this.RULE("filter", () => {
    const filter = this.OR(this.filterForms);
    this.OPTION4(() => this.SUBRULE1(this.test, { ARGS: [(test) => (filter.resultTest = test)] }));
  });

  private operands: Record<OperandForm, (filter: FilterSyntax) => void> = {
    condition: (filter) => {
      this.SUBRULE(this.path, { ARGS: [filter.path] });
      this.OPTION(() => this.SUBRULE(this.test, { ARGS: [(test) => (filter.test = test)] }));
    },
    path: ({ path }) => this.SUBRULE1(this.path, { ARGS: [path] }),
    optionalPath: ({ path }) => this.OPTION1(() => this.SUBRULE2(this.path, { ARGS: [path] })),
    order: (filter) => {
      this.SUBRULE3(this.path, { ARGS: [filter.path] });
      this.OPTION3(() => {
        this.CONSUME(T.In);
        filter.literals = [];
        this.SUBRULE(this.literals, { ARGS: [filter.literals] });
      });
      filter.descending = this.OPTION2(() => this.CONSUME(T.Desc)) !== undefined;
    },
    size: (filter) => (filter.size = Number(this.CONSUME(T.Positive, wanted("positive size")).image)),
    count: (filter) => (filter.size = Number(this.CONSUME(T.Integer, wanted("size")).image)),
    selector: (filter) => this.SUBRULE(this.selector, { ARGS: [filter] }),
    text: (filter) => {
      const token = this.CONSUME(T.Text, wanted("text"));
      const value = token.image.slice(1, -1).replace(/\\(['"\\n])/g, (_, char) => (char === "n" ? "\n" : char));
      filter.literals = [{ ...this.literalOf(token), value }];
    },
    value: (filter) => this.SUBRULE(this.value, { ARGS: [filter] }),
    nothing: () => {},
  };

  private filterForms = {
    ...wanted("filter"),
    DEF: Object.entries(FILTER_TOKENS).map(([form, token]) => ({
      ALT: () => {
        const filter = this.addFilter(this.CONSUME(token));
        this.operands[form as OperandForm](filter);
        return filter;
      },
    })),
  };

  private addFilter(token: IToken): FilterSyntax {
    const filter = { name: token.image as FilterName, path: [], start: this.startOf(token), end: this.endOf(token) };
    this.filters.push(filter);
    return filter;
  }

  private path = this.RULE("path", (segments: SegmentSyntax[]) => {
    const fields = () => {
      const name = this.CONSUME(T.Name);
      this.ACTION(() => segments.push({ key: name.image, start: this.startOf(name), end: this.endOf(name) }));
      this.SUBRULE(this.segments, { ARGS: [segments] });
    };
    this.OR({ DEF: [{ ALT: () => this.CONSUME(T.Dot) }, { ALT: fields }], ...wanted("path") });
  });

  private literalOf(token: IToken): LiteralSyntax {
    const value = token.tokenType === T.Constant ? JSON.parse(token.image) : keyOf(token);
    return { value, start: this.startOf(token), end: this.endOf(token) };
  }

  startOf(token: IToken): number {
    return this.locate(token.startOffset);
  }

  endOf(token: IToken): number {
    return this.locate(token.startOffset + token.image.length);
  }
}

function keyOf({ tokenType, image }: IToken): string | number {
  return tokenType === T.Text ? image.slice(1, -1).replace(/\\(['"\\])/g, "$1") : Number(image) || 0;
}

let parser: ReferenceParser | undefined;

/**
 * Parses the reference whose `{` is at `open`. Without `keepFaulty`, one that does not parse gives nothing.
 * With `escaped`, it may end in `\}`.
 */
export function parseReference(
  text: string,
  open: number,
  locate: Locator,
  { keepFaulty = false, escaped = false } = {},
): Parsed | undefined {
  const plain = parsePlainReference(text, open, locate);
  if (plain) return plain;
  const tokens = tokenize(text, open + 1, escaped);
  const last = tokens[tokens.length - 1];
  if (!last || (last.tokenType !== T.Close && !keepFaulty)) return undefined;
  parser ??= new ReferenceParser();
  parser.locate = locate;
  parser.filters = [];
  parser.input = tokens;
  const start = locate(open);
  const reference: ReferenceSyntax = {
    start,
    end: parser.endOf(last),
    selector: { root: { name: "", start, end: start }, segments: [] },
    test: undefined,
    filters: parser.filters,
    fault: undefined,
  };
  parser.reference(reference);
  const [error] = parser.errors;
  if (!error) return { reference, next: last.startOffset + last.image.length };
  if (!keepFaulty) return undefined;
  const before = tokens[tokens.indexOf(error.token) - 1];
  const close = closingBrace(text, error.token.startOffset);
  const next = close === undefined ? error.token.startOffset : close + 1;
  reference.end = locate(next);
  reference.fault = {
    start: parser.startOf(error.token),
    end: parser.endOf(error.token),
    wanted: error.message as Wanted,
    found: error.token.image,
    after: before ? parser.endOf(before) : locate(open + 1),
    closed: close !== undefined,
  };
  return { reference, next };
}

const BRACE = /[{}]/g;

/** The index of the next `}`, unless a `{` comes first. */
export function closingBrace(text: string, from: number): number | undefined {
  BRACE.lastIndex = from;
  const match = BRACE.exec(text);
  return match?.[0] === "}" ? match.index : undefined;
}
