// Warns where later work builds on a fan-out whose dropped items nothing reads.

import type { Span } from "../../grammar/tree.ts";
import {
  type Check,
  isEarlierField,
  type PhaseModel,
  type PhaseSymbol,
  readsFailures,
  readsResults,
} from "../analysis/model.ts";

export const checkUnreadFailures: Check = ({ phases, incomplete }, reporter) => {
  const returnedByDefault = new Set(
    phases.flatMap(({ inner, stepKeys }) =>
      stepKeys.has("return") ? [] : inner.slice(-1).map(({ symbol }) => symbol),
    ),
  );
  for (const { symbol } of incomplete ? [] : phases.filter(mayDrop)) {
    const { id, declaration, reads, parent } = symbol;
    const builder = declaration && !reads.some(readsFailures) && builderOn(symbol, returnedByDefault);
    if (!builder) continue;
    const where = parent ? "a prompt or the block's `return`" : "a prompt, `return` or `report`";
    reporter.report(
      "unread-failures",
      builder.at,
      `\`${builder.id}\` builds on \`${id}\`, but nothing reads what \`${id}\` dropped`,
      {
        help: `dropped work would look like nothing found; put \`{${id}.failures}\` in ${where}, or recover from it`,
        related: { span: declaration, message: "any item of this fan-out may be dropped" },
      },
    );
  }
};

/** A value or a question is dropped only for a misfit, and a repeat says with `done` that it dropped a round. */
function mayDrop(phase: PhaseModel): boolean {
  const { symbol, lowered } = phase;
  return symbol.kind === "fanout" && symbol.most > 0 && lowered.step.form !== "ask" && !onlyComputes(phase);
}

/** A value, or a block of values with no condition that could fail it. */
function onlyComputes({ lowered, inner }: PhaseModel): boolean {
  const isSafe = (phase: PhaseModel) => !phase.lowered.require && !phase.lowered.until && onlyComputes(phase);
  return lowered.step.form === "value" || (inner.length > 0 && inner.every(isSafe));
}

/** A phase that reads its results: directly, or after the blocks around it have returned them. */
function builderOn(symbol: PhaseSymbol, returnedByDefault: Set<PhaseSymbol>): { id: string; at: Span } | undefined {
  const { parent } = symbol;
  const results = symbol.reads.filter((read) => readsResults(read) && read.use.phase !== symbol);
  const direct = results.find(({ use }) => use.phase && use.phase !== parent);
  if (direct) return { id: direct.use.phase?.id ?? "", at: direct.selector.root };
  if (!parent || (results.length === 0 && !returnedByDefault.has(symbol))) return undefined;
  const nextRound = parent.ownReads.find(({ field }) => isEarlierField(field));
  return nextRound ? { id: parent.id, at: nextRound.selector.root } : builderOn(parent, returnedByDefault);
}
