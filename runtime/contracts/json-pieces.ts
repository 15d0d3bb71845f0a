/** Small, so that each piece is garbage that dies young. */
const PIECE_CHARACTERS = 1 << 14;

/**
 * Indented JSON in pieces, as a run's record can be longer than the longest string. What lies `spreadDepth` levels down
 * stays on one line. A piece never ends inside a string.
 */
export function* jsonPieces(value: unknown, spreadDepth = Infinity): Generator<string> {
  const spreads = (part: unknown, depth: number): part is object =>
    depth < spreadDepth && typeof part === "object" && part !== null;
  let buffer = "";
  function* spread(part: object, depth: number): Generator<string> {
    const isList = Array.isArray(part);
    const indent = `\n${"  ".repeat(depth + 1)}`;
    let separator = "";
    const [open, close] = isList ? "[]" : "{}";
    buffer += open;
    for (const [key, member] of isList ? part.entries() : Object.entries(part)) {
      if (member === undefined) continue;
      buffer += isList ? separator + indent : `${separator}${indent}${JSON.stringify(key)}: `;
      if (spreads(member, depth + 1)) yield* spread(member, depth + 1);
      else buffer += JSON.stringify(member);
      separator = ",";
      if (buffer.length < PIECE_CHARACTERS) continue;
      yield buffer;
      buffer = "";
    }
    buffer += `${separator && indent.slice(0, -2)}${close}`;
  }
  if (spreads(value, 0)) yield* spread(value, 0);
  else buffer = JSON.stringify(value);
  yield `${buffer}\n`;
}
