import { isJsonObject, type Json } from "../../ir/common/json.ts";
import { abridged } from "../../ir/common/suggest.ts";

const MOST = 20;
const LONGEST = 300;

/** For each place where two values differ: its path, then `-` with what was expected there and `+` with what was found. */
export function differences(expected: Json, found: Json, path: string): string[] {
  return abridged([...compare(expected, found, path)], MOST);
}

function* compare(expected: Json | undefined, found: Json | undefined, path: string): Generator<string> {
  if (Array.isArray(expected) && Array.isArray(found)) {
    for (let index = 0; index < Math.max(expected.length, found.length); index++)
      yield* compare(expected[index], found[index], `${path}[${index}]`);
  } else if (isJsonObject(expected) && isJsonObject(found)) {
    const [before, after] = [new Map(Object.entries(expected)), new Map(Object.entries(found))];
    for (const key of new Set([...before.keys(), ...after.keys()]))
      yield* compare(before.get(key), after.get(key), `${path}.${key}`);
  } else if (expected !== found) {
    const [minus = "", plus = ""] = [expected, found].map((value) => JSON.stringify(value));
    let same = 0;
    while (same < minus.length && minus[same] === plus[same]) same++;
    // A long text is shown from shortly before where it differs.
    const from = Math.max(minus.length, plus.length) > LONGEST ? Math.max(0, same - LONGEST / 3) : 0;
    const line = (sign: string, text: string) =>
      text
        ? `\n${sign} ${from > 0 ? "…" : ""}${text.slice(from, from + LONGEST)}${text.length > from + LONGEST ? "…" : ""}`
        : "";
    yield `${path}${line("-", minus)}${line("+", plus)}`;
  }
}
