// A recovery is a fan-out over another phase's `failures`. These checks see that it redoes the same work, and is read.

import { printSelector } from "../../grammar/reference.ts";
import { type Check, levelsOf, type PhaseModel, type Read, readsResults } from "../analysis/model.ts";
import { atLevelOf } from "../analysis/visibility.ts";
import { listed } from "../common/suggest.ts";
import { fix, type Reporter, replace } from "../diagnostics/reporter.ts";
import { ruleOf } from "../evaluation/filters.ts";
import type { Selector } from "../plan/plan.ts";
import { agentOf } from "../plan/steps.ts";

export const checkRecoveries: Check = (workflow, reporter) => {
  for (const phases of levelsOf(workflow)) {
    for (const recovery of phases) {
      const original = phases[recovery.lowered.recovers?.phase ?? -1];
      if (!original) continue;
      checkCondition(recovery, original, reporter);
      if (!workflow.incomplete) checkAssignment(recovery, original, reporter);
    }
    for (const [recovery, reader] of workflow.incomplete ? [] : unreadRecoveries(phases))
      reportUnread(recovery, reader, reporter);
  }
};

function checkAssignment(recovery: PhaseModel, original: PhaseModel, reporter: Reporter): void {
  const { id } = original.symbol;
  const mismatch = (key: string, lack: string, help: string) =>
    reporter.report(
      "recovery-mismatch",
      recovery.stepKeys.has(key) ? recovery.stepKeys.at(key) : recovery.keys.at("step"),
      `this recovery of \`${id}\` ${lack}`,
      {
        help,
        related: { span: original.stepKeys.at(key), message: "the original is here" },
      },
    );
  if (!recovery.lowered.recovers?.sameSchema) {
    mismatch(
      "schema",
      "gives another kind of result",
      "a dropped item counts as redone only by the same form of step, under the same schema",
    );
  }
  const [step, wanted] = [recovery.lowered.step, original.lowered.step];
  if (step.form === "command" && wanted.form === "command" && String(step.command[0]) !== String(wanted.command[0])) {
    mismatch("command", "runs another program", "a dropped command counts as redone only by the same program");
  }
  const [own, theirs] = [agentOf(recovery.lowered.step), agentOf(original.lowered.step)];
  if (!own || !theirs) return;
  const tools = theirs.tools.filter((tool) => !own.tools.includes(tool));
  if (tools.length > 0)
    mismatch("tools", `lacks ${listed(tools)}`, "it has the same work to do, so give it the same tools");
  const omitted = omittedReferences(recovery, original);
  if (omitted.length > 0) {
    mismatch(
      "prompt",
      `omits ${listed(omitted)}`,
      "its child starts afresh, so repeat the whole assignment; the original item is `{item.item}`",
    );
  }
}

function promptReads({ uses }: PhaseModel): Read[] {
  return uses.flatMap(({ key, reads }) => (key === "prompt" ? reads.filter(({ root }) => root !== "variable") : []));
}

function omittedReferences(recovery: PhaseModel, original: PhaseModel): string[] {
  const own = promptReads(recovery);
  const items = own.filter(({ root, of }) => root === "item" && of === recovery.symbol);
  const { over } = recovery.lowered;
  const reshaped =
    over?.kind === "reference" &&
    (over.reference.path.length > 2 || over.reference.filters.some(({ name }) => ruleOf(name).reshapes));
  // A prompt with no `item` at all has its own warning.
  const hasItem = reshaped || items.length === 0 || items.some(({ lowered }) => (lowered.path[0] ?? "item") === "item");
  const isCovered = ({ root, of, lowered }: Read) =>
    of === original.symbol
      ? hasItem
      : own.some((read) => read.root === root && read.of === of && includes(read.lowered, lowered));
  const omitted = promptReads(original).filter((read) => !isCovered(read));
  return [...new Set(omitted.map(({ selector }) => `{${printSelector(selector)}}`))];
}

function includes(whole: Selector, part: Selector): boolean {
  return whole.path.every((key, index) => key === part.path[index]);
}

function checkCondition({ uses }: PhaseModel, { symbol }: PhaseModel, reporter: Reporter): void {
  const reads = uses.flatMap((use) => (use.key === "when" ? use.reads : []));
  const failures = reads.filter(({ root, field }) => typeof root === "object" && field === "failures");
  const [other] = failures;
  if (!other || failures.some(({ root }) => root === symbol)) return;
  const { root } = other.selector;
  reporter.report(
    "recovery-condition",
    root,
    `this recovers \`${symbol.id}\`, but runs only when \`${root.name}\` has dropped something`,
    {
      help: "a recovery needs no `when`, as it has no items when nothing was dropped",
      fixes: [fix(`Change to \`${symbol.id}\``, replace(root, symbol.id))],
    },
  );
}

/** The recoveries whose results nothing reads, each with a later phase's read of the original's results alone. */
export function unreadRecoveries(phases: PhaseModel[]): Map<PhaseModel, Read> {
  const unread = new Map<PhaseModel, Read>();
  for (const [index, recoveries] of Map.groupBy(phases, ({ lowered }) => lowered.recovers?.phase ?? -1)) {
    const last = phases[index]?.symbol.reads.findLast(
      (read) => readsResults(read) && read.use.key !== "return" && read.use.phase,
    );
    for (const recovery of recoveries) {
      const isLater = last && (atLevelOf(recovery.symbol, last.use.phase)?.index ?? -1) > recovery.symbol.index;
      if (isLater && !recovery.symbol.reads.some(readsResults)) unread.set(recovery, last);
    }
  }
  return unread;
}

function reportUnread({ symbol }: PhaseModel, reader: Read, reporter: Reporter): void {
  if (!symbol.declaration) return;
  const id = reader.selector.root.name;
  reporter.report("unread-recovery", symbol.declaration, `what \`${symbol.id}\` recovers is never read`, {
    help: `read both, as in \`{${id}.results[] | concat ${symbol.id}.results[]}\``,
    related: { span: reader.selector.root, message: `this has only what \`${id}\` did itself` },
  });
}
