/** The candidate that `name` is most likely a typo for. */
export function nearest(name: string, candidates: Iterable<string>): string | undefined {
  const typed = name.toLowerCase();
  let best: string | undefined;
  let least = Math.min(3, Math.max(1, Math.floor(name.length / 3))) + 1;
  for (const candidate of candidates) {
    if (candidate === name || Math.abs(candidate.length - name.length) >= least) continue;
    const edits = distance(typed, candidate.toLowerCase());
    // A name with every character replaced is another word, not a typo.
    if (edits >= least || edits >= Math.max(name.length, candidate.length)) continue;
    best = candidate;
    least = edits;
  }
  return best;
}

const LONGEST_COMPARED = 100;

/** Insertions, deletions, replacements and swaps of neighbours. */
export function distance(a: string, b: string): number {
  if (a.length > LONGEST_COMPARED) return a === b ? 0 : a.length;
  let twoBack: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        (previous[j] ?? 0) + 1,
        (row[j - 1] ?? 0) + 1,
        (previous[j - 1] ?? 0) + Number(a[i - 1] !== b[j - 1]),
        swapped ? (twoBack[j - 2] ?? 0) + 1 : Number.POSITIVE_INFINITY,
      );
    }
    twoBack = previous;
    previous = row;
  }
  return previous[b.length] ?? 0;
}

/** "`a`, `b` or `c`", cut short when there are many. */
export function listed(names: readonly string[], conjunction: "and" | "or" = "and", most = 12): string {
  const shown = names.slice(0, most).map((name) => `\`${name}\``);
  const last = names.length > most ? `${names.length - most} more` : shown.pop();
  return shown.length > 0 ? `${shown.join(", ")} ${conjunction} ${last}` : (last ?? "");
}

/** The first `most` entries, and one that counts the rest. */
export function abridged(entries: readonly string[], most: number): string[] {
  return entries.length > most ? [...entries.slice(0, most), `and ${entries.length - most} more`] : [...entries];
}
