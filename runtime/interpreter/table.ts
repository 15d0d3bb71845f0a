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

export interface Queue {
  entries: Table<number>;
  head: number;
  tail: number;
}

export function enqueue(queue: Queue, values: number[]): void {
  // An empty queue starts anew, which is cheaper than changing what it has.
  const entries = queue.head === queue.tail ? [] : queue.entries;
  const first = append(entries, values);
  if (first === 0) Object.assign(queue, { entries, head: 0 });
  queue.tail = first + values.length;
}

/** Takes the place of the entry that left last, if one has. */
export function enqueueFirst(queue: Queue, value: number): void {
  const chunk = queue.entries[Math.floor((queue.head - 1) / CHUNK)];
  if (chunk) chunk[--queue.head % CHUNK] = value;
  else enqueue(queue, [value]);
}

export function peek({ entries, head, tail }: Queue): number | undefined {
  return head < tail ? at(entries, head) : undefined;
}

export function dequeue(queue: Queue, most: number): number[] {
  const { entries, head, tail } = queue;
  const values: number[] = [];
  for (let next = head; next < Math.min(head + most, tail); next++) values.push(at(entries, next));
  queue.head = head + values.length;
  return values;
}

class Fixed {}

/** Immer neither drafts nor scans an instance of a class, so data that never changes costs nothing to hold. */
export function fixed<T extends object>(data: T): Readonly<T> {
  return Object.assign(new Fixed(), data);
}
