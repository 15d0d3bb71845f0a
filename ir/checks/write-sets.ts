// Checks the paths in `writes`, and that items which are written out in `over` do not overlap.

import { type StringNode, stringsOf } from "../../grammar/tree.ts";
import { type Check, type PhaseModel, type PhaseSymbol, readsItemOf, type Use } from "../analysis/model.ts";
import type { Json } from "../common/json.ts";
import { type Reporter, shortened } from "../diagnostics/reporter.ts";
import { type EntryParts, EvaluationError, expandEntries } from "../evaluation/evaluate.ts";
import type { Reference, Template } from "../plan/plan.ts";
import { toPattern } from "../writes/entries.ts";
import { earlierOverlaps } from "../writes/overlaps.ts";
import { overlaps, type WritePattern } from "../writes/write-set.ts";
import { type KnownItem, knownItems } from "./known-items.ts";

export const checkWriteSets: Check = ({ phases }, reporter) => {
  const reported = new Set<StringNode>();
  for (const phase of phases) {
    const { writes } = phase.lowered.step;
    if (writes.kind === "nothing") continue;
    const { distinct, repeats } = knownItems(phase);
    for (const { node, first } of phase.concurrent ? repeats : []) {
      reporter.report(
        "duplicate-item",
        node,
        "this item is listed twice, so two writers would do the same work at once",
        {
          related: { span: first, message: "first listed here" },
        },
      );
    }
    if (writes.kind !== "anything") checkEntries(phase, distinct, reported, reporter);
  }
};

interface WritesEntry {
  node: StringNode;
  template: Template;
  uses: Use[];
}

/** A phase's own entries, or those in its block. Where an inner phase has a `when`, only the run can tell which items write. */
function entriesOf({ lowered: { step }, stepKeys, uses, inner }: PhaseModel): WritesEntry[] {
  const { writes } = step;
  if (writes.kind !== "paths") return inner.filter(({ lowered }) => !lowered.when).flatMap(entriesOf);
  const usesByNode = Map.groupBy(uses, ({ node }) => node);
  return stringsOf(stepKeys.get("writes")).map((node, index) => ({
    node,
    template: writes.entries[index] ?? [],
    uses: usesByNode.get(node) ?? [],
  }));
}

/** `reported` has the entries with an error, so that each level around one does not repeat it. */
function checkEntries(phase: PhaseModel, items: KnownItem[], reported: Set<StringNode>, reporter: Reporter): void {
  const { symbol } = phase;
  const shared = phase.concurrent && !phase.keys.has("isolation") && symbol.most > 1;
  const sets = items.map((): WritePattern[] => []);
  for (const entry of entriesOf(phase)) {
    const { node, template, uses } = entry;
    if (reported.has(node) || !uses.every(({ valid }) => valid)) continue;
    if (!isAllowed(template, node, reporter)) reported.add(node);
    else if (uses.some((use) => readsItemOf(symbol, use))) addPatterns(entry, symbol, items, sets, reporter);
    else if (shared) {
      reported.add(node);
      const item = phase.inner.length > 0 ? `${symbol.id}.item` : "item";
      reporter.report("shared-write", node, `every item may write \`${shortened(node.value)}\`, at the same time`, {
        help: `make the path depend on \`{${item}}\`, leave the shared file to a later phase, or set \`"concurrency": 1\``,
      });
    }
  }
  if (shared) reportOverlap(sets, items, reporter);
}

const PATH_HELP = "a step may write only below the working directory, and never in `.git` or `.pi`";

/** A path in place of a value that is not known yet. It is several folders deep, so that a `..` after it is allowed. */
function standIn(reference: Reference): string {
  return `${reference.text.replace(/[^\w.]/g, "_")}/_/_/_`;
}

function isAllowed(template: Template, node: StringNode, reporter: Reporter): boolean {
  const pattern = toPattern(template.map((part) => (typeof part === "string" ? part : { inserted: standIn(part) })));
  if (!("refused" in pattern)) return true;
  const reason = pattern.refused.slice(pattern.refused.lastIndexOf('" ') + 2);
  reporter.report("invalid-write-path", node, `this path ${reason}`, { help: PATH_HELP });
  return false;
}

function addPatterns(
  { node, template, uses }: WritesEntry,
  phase: PhaseSymbol,
  items: KnownItem[],
  sets: WritePattern[][],
  reporter: Reporter,
): void {
  const ofItem = uses.filter((use) => readsItemOf(phase, use));
  // Only a reference that reads the item and nothing else can be evaluated here.
  if (ofItem.some(({ reads }) => reads.some(({ root, of }) => root !== "item" || of !== phase))) return;
  const parts = template.map((part) =>
    typeof part === "string" || ofItem.some(({ lowered }) => lowered === part) ? part : standIn(part),
  );
  for (const [index, item] of items.entries()) {
    for (const entry of entriesFor(parts, item.value)) {
      const pattern = toPattern(entry);
      if ("refused" in pattern) {
        reporter.report("invalid-write-path", item.node, `for this item, the path ${pattern.refused}`, {
          help: PATH_HELP,
          related: { span: node, message: "the path comes from here" },
        });
      } else sets[index]?.push(pattern);
    }
  }
}

/** Where the type of `item` is partly unknown, a misfit is left to the run. */
function entriesFor(template: Template, item: Json): EntryParts[] {
  try {
    return expandEntries([template], () => item);
  } catch (error) {
    if (error instanceof EvaluationError) return [];
    throw error;
  }
}

/** Many overlaps mostly have one cause, so only the first is shown. */
function reportOverlap(sets: WritePattern[][], items: KnownItem[], reporter: Reporter): void {
  const clashes = earlierOverlaps(sets).flatMap(([earlier], later) =>
    earlier === undefined ? [] : [{ earlier, later }],
  );
  const [{ earlier = -1, later = -1 } = {}] = clashes;
  const theirs = sets[earlier] ?? [];
  const own = sets[later]?.find((pattern) => theirs.some((other) => overlaps(pattern, other)));
  const item = items[later];
  if (!own || !item) return;
  const other = theirs.find((pattern) => overlaps(own, pattern));
  const more = clashes.length > 1 ? ` (as do ${clashes.length - 1} more)` : "";
  reporter.report(
    "overlapping-writes",
    item.node,
    `this item's \`${own.glob}\` overlaps what an earlier item may write${more}`,
    {
      help: 'make them one item, or set `"concurrency": 1`',
      related: { span: items[earlier]?.node, message: `this one may write \`${other?.glob}\`` },
    },
  );
}
