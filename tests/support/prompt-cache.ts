// Bills input as providers' documented prompt caches do. A token is four characters.
import { createHash } from "node:crypto";

/** A request, in the order in which its provider caches it. */
export interface Cacheable {
  model: string;
  blocks: { text: string; breakpoint?: boolean }[];
  /** Undefined for a provider with no cache. */
  rules?: {
    /** Otherwise any prefix matches, in steps of 128 tokens, and a write costs nothing extra. */
    atBreakpoints: boolean;
    leastTokens: number;
    /** Past 15 requests a minute, a key's requests spill to another machine, which has a cache of its own. */
    key?: string;
  };
}

export interface Tokens {
  input: number;
  cacheRead: number;
  cacheWrite: number;
}

const STEP = 512;
const REQUESTS_PER_KEY = 15;
const tokensIn = (characters: number) => Math.ceil(characters / 4);

export class PromptCache {
  readonly billed: Tokens = { input: 0, cacheRead: 0, cacheWrite: 0 };
  readonly #entries = new Set<string>();
  readonly #arrivals = new Map<string, number[]>();
  readonly #texts: string[] = [];

  /** Looks the request up as it arrives. Call the result when its response begins: only then can others read what it wrote. */
  lookUp({ model, blocks, rules }: Cacheable): () => Tokens {
    const text = blocks.map((block) => block.text).join("");
    const cuts = rules ? this.#cutsOf(`${model} ${this.#machineFor(rules.key)}`, blocks, rules) : [];
    const written = cuts.filter(({ isWritten }) => isWritten);
    const last = written.at(-1)?.tokens ?? 0;
    const cacheRead = cuts.findLast(({ id, tokens }) => tokens <= last && this.#entries.has(id))?.tokens ?? 0;
    const cacheWrite = rules?.atBreakpoints ? last - cacheRead : 0;
    const tokens = { input: tokensIn(text.length) - cacheRead - cacheWrite, cacheRead, cacheWrite };
    return () => {
      for (const { id } of written) this.#entries.add(id);
      for (const kind of Object.keys(tokens)) this.billed[kind] += tokens[kind];
      this.#texts.push(text);
      return tokens;
    };
  }

  /** What no cache can beat: each distinct prefix is sent once, and read every other time. */
  get least(): Tokens {
    const sorted = this.#texts.toSorted();
    const repeated = sorted.reduce((sum, text, index) => sum + commonLength(text, sorted[index - 1] ?? ""), 0);
    const { input, cacheRead, cacheWrite } = this.billed;
    return { input: input + cacheRead + cacheWrite - tokensIn(repeated), cacheRead: tokensIn(repeated), cacheWrite: 0 };
  }

  #machineFor(key: string | undefined): string {
    if (key === undefined) return "";
    const recent = (this.#arrivals.get(key) ?? []).filter((time) => time > Date.now() - 60_000);
    this.#arrivals.set(key, [...recent, Date.now()]);
    return `${key} ${Math.floor(recent.length / REQUESTS_PER_KEY)}`;
  }

  /** The places where an entry could end. */
  #cutsOf(scope: string, blocks: Cacheable["blocks"], { atBreakpoints, leastTokens }: Cacheable["rules"]) {
    const steps = () =>
      blocks
        .map(({ text }) => text)
        .join("")
        .match(new RegExp(`.{${STEP}}`, "gs")) ?? [];
    const pieces = atBreakpoints ? blocks : steps().map((text) => ({ text, breakpoint: true }));
    const hash = createHash("sha1").update(scope);
    let length = 0;
    const cuts = pieces.map(({ text, breakpoint }) => {
      length += text.length;
      return { id: hash.update(`${text}\0`).copy().digest("hex"), tokens: tokensIn(length), isWritten: breakpoint };
    });
    return cuts.filter(({ tokens }) => tokens >= leastTokens);
  }
}

function commonLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** A block's text, or its JSON if it is no text. A breakpoint is no part of what is matched. */
export function blockOf(value) {
  const { cache_control, prompt_cache_breakpoint, ...rest } = typeof value === "string" ? { text: value } : value;
  return { text: rest.text ?? JSON.stringify(rest), breakpoint: Boolean(cache_control ?? prompt_cache_breakpoint) };
}
