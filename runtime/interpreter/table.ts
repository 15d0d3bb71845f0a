// Lists and queues that are cheap to change under Immer.

/** Immer copies each array that it touches, so long lists are kept in chunks and a change copies one chunk. */
export type Table<T> = T[][];

const CHUNK = 128;

/** Gives the index of the first new entry. Each access to an Immer draft is slow, so entries are added many at a time. */
export function append<T>(table: Table<T>, values: T[]): number {
  const chunks = table.length;
  const last = table[chunks - 1];
  const room = CHUNK - (last?.length ?? CHUNK);
  if (room > 0) last?.push(...values.slice(0, room));
  for (let start = room; start < values.length; start += CHUNK) table.push(values.slice(start, start + CHUNK));
  return chunks * CHUNK - room;
}

export function sizeOf<T>(table: Table<T>): number {
  const last = table.length - 1;
  return last < 0 ? 0 : last * CHUNK + (table[last]?.length ?? 0);
}

export function at<T>(table: Table<T>, index: number): T {
  const value = table[Math.floor(index / CHUNK)]?.[index % CHUNK];
  if (value === undefined) throw new RangeError(`The interpreter has no entry ${index}.`);
  return value;
}

/** A list of indices that never changes: each method gives a new one. That is cheaper than a draft. */
export class List {
  static readonly EMPTY = new List([], 0, 0);
  readonly length: number;
  readonly #chunks: Table<number>;
  readonly #start: number;

  private constructor(chunks: Table<number>, start: number, length: number) {
    this.#chunks = chunks;
    this.#start = start;
    this.length = length;
  }

  at(index: number): number | undefined {
    return index < this.length ? at(this.#chunks, this.#start + index) : undefined;
  }

  first(most = Infinity): number[] {
    const values: number[] = [];
    for (let index = 0; index < Math.min(most, this.length); index++)
      values.push(at(this.#chunks, this.#start + index));
    return values;
  }

  withoutFirst(count: number): List {
    if (count >= this.length) return List.EMPTY;
    const start = this.#start + count;
    const chunks = start < CHUNK ? this.#chunks : this.#chunks.slice(Math.floor(start / CHUNK));
    return new List(chunks, start % CHUNK, this.length - count);
  }

  append(values: number[]): List {
    const chunks = this.#chunks.map((chunk) => (chunk.length < CHUNK ? chunk.slice() : chunk));
    append(chunks, values);
    return new List(chunks, this.#start, this.length + values.length);
  }

  prepend(value: number): List {
    const [head = [], ...rest] = this.#start > 0 ? this.#chunks : [Array(CHUNK).fill(0), ...this.#chunks];
    const start = (this.#start || CHUNK) - 1;
    return new List([head.with(start, value), ...rest], start, this.length + 1);
  }
}

class Fixed {}

/** Immer neither drafts nor scans an instance of a class, so data that never changes costs nothing to hold. */
export function fixed<T extends object>(data: T): Readonly<T> {
  return Object.assign(new Fixed(), data);
}
