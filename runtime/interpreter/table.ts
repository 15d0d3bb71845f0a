/** Immer copies each array that it touches, so long lists are kept in chunks and a change copies one chunk. */
export type Table<T> = T[][];

const CHUNK = 128;

export function append<T>(table: Table<T>, value: T): number {
  const index = sizeOf(table);
  if (index % CHUNK === 0) table.push([value]);
  else table[table.length - 1]?.push(value);
  return index;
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

export interface Queue {
  entries: Table<number>;
  head: number;
  tail: number;
}

export function emptyQueue(): Queue {
  return { entries: [], head: 0, tail: 0 };
}

export function enqueue(queue: Queue, value: number): void {
  queue.tail = append(queue.entries, value) + 1;
}

export function peek(queue: Queue): number | undefined {
  return queue.head < queue.tail ? at(queue.entries, queue.head) : undefined;
}

class Fixed {}

/** Immer neither drafts nor scans an instance of a class, so data that never changes costs nothing to hold. */
export function fixed<T extends object>(data: T): Readonly<T> {
  return Object.assign(new Fixed(), data);
}
