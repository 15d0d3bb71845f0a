// Finds which of many write sets overlap, without comparing every pair. Patterns are kept in a tree of their prefixes.

import { literalStart } from "../common/glob.ts";
import { alternatives, choicesOf, foldPattern, overlaps, type WritePattern } from "./write-set.ts";

/** A pattern without braces, as one set lists it. */
interface Claim {
  set: number;
  pattern: WritePattern;
  /** It overlaps every pattern whose prefix begins with its own. */
  total: boolean;
  prefix: Prefix;
}

/** The text before a pattern's first wildcard. Two patterns can overlap only if one's prefix begins the other's. */
interface Prefix {
  text: string;
  /** Its claims and the prefixes directly below it. */
  uses: number;
  parent?: Prefix;
  own?: Set<Claim>;
  below?: Set<Claim>;
}

/**
 * For each set, the indices of earlier sets that overlap it: enough of them that waiting for these, in
 * turn, waits for all. Near-linear, also when every set is the same; only patterns that begin alike and differ
 * after a `*` or `?` are compared in pairs.
 */
export function earlierOverlaps(sets: WritePattern[][], options?: { ignoreCase: boolean }): number[][] {
  const prefixes = new Map<string, Prefix>();
  const claims = sets.map((patterns, set) => {
    const own: Claim[] = [];
    for (const whole of patterns) {
      for (const pattern of alternatives(options?.ignoreCase ? foldPattern(whole) : whole)) {
        const { text, total } = prefixOf(pattern);
        const prefix = prefixes.get(text) ?? { text, uses: 0, parent: undefined, own: undefined, below: undefined };
        if (prefix.uses++ === 0) prefixes.set(text, prefix);
        own.push({ set, pattern, total, prefix });
      }
    }
    return own;
  });
  linkParents(prefixes);
  return claims.map((all) => {
    const own = all.filter(({ prefix }) => prefix.uses > 1 || prefix.parent);
    if (own.length === 0) return [];
    const earlier = own.flatMap(meetEarlier);
    for (const claim of own) {
      claim.prefix.own = (claim.prefix.own ?? new Set()).add(claim);
      for (let up = claim.prefix.parent; up; up = up.parent) up.below = (up.below ?? new Set()).add(claim);
    }
    return [...new Set(earlier)].sort((a, b) => a - b);
  });
}

function prefixOf(pattern: WritePattern): { text: string; total: boolean } {
  const folder = pattern.base && `${pattern.base}/`;
  const wild = pattern.literal ? undefined : choicesOf(pattern)[0]?.find((name) => typeof name !== "string");
  return { text: wild ? folder + literalStart(wild).join("") : folder, total: !wild };
}

function linkParents(prefixes: Map<string, Prefix>): void {
  let above: Prefix | undefined;
  for (const prefix of [...prefixes.values()].sort((a, b) => (a.text < b.text ? -1 : 1))) {
    while (above && !prefix.text.startsWith(above.text)) above = above.parent;
    if (above) above.uses++;
    prefix.parent = above;
    above = prefix;
  }
}

/** The earlier sets that this claim overlaps. An earlier claim that it covers is removed, as later ones will meet this one. */
function meetEarlier(claim: Claim): number[] {
  const met: number[] = [];
  const meet = (others: Set<Claim> | undefined, within: boolean) => {
    for (const other of others ?? []) {
      const replaced = (within && claim.total) || other.pattern.glob === claim.pattern.glob;
      if (replaced || overlaps(claim.pattern, other.pattern)) met.push(other.set);
      if (!replaced) continue;
      other.prefix.own?.delete(other);
      for (let up = other.prefix.parent; up; up = up.parent) up.below?.delete(other);
    }
  };
  meet(claim.prefix.own, true);
  meet(claim.prefix.below, true);
  for (let up = claim.prefix.parent; up; up = up.parent) meet(up.own, false);
  return met;
}
