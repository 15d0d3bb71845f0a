// The reference model's rule for which dropped items a recovery has made good.
import { isCommand } from "./phrases.ts";

/** The dropped items of one workflow's phases that leave nothing undone. */
export function redoneIn(phases) {
  const retries = phases.flatMap(({ sketch, recovers, items }) =>
    recovers && doesSameWork(sketch, recovers.sketch) ? items : [],
  );
  const blocks = phases.flatMap(({ sketch, items }) => (sketch.block ? items : []));
  const isIdle = ({ work = [] }) => !work.some(({ result, path }) => result && path.at(-1).item.code !== "conflict");
  // A command must have exited with 0, and in a block some job must have completed.
  const succeeded = (item) => item.result && !item.result.exitCode && !(blocks.includes(item) && isIdle(item));
  const recovered = (item) => retries.some((retry) => retry.origin === item && (succeeded(retry) || recovered(retry)));
  const excused = (item) => recovered(item) || (retries.includes(item) && excused(item.origin));
  return phases.flatMap(({ items }) => items.filter((item) => !item.result && excused(item)));
}

function doesSameWork(recovery, original) {
  const both = [recovery, original];
  const kindOf = (sketch) =>
    sketch.callee?.name ?? (isCommand(sketch) ? "command" : sketch.form === "ask" ? "ask" : "prompt");
  // A block has no schema, so its result's type decides. In a sketch only a command's is another.
  const alike = both.some(({ block }) => block) ? !both.some(isCommand) : kindOf(recovery) === kindOf(original);
  return (
    alike &&
    recovery.form !== "value" &&
    programOf(recovery) === programOf(original) &&
    (mayWrite(recovery) || !mayWrite(original))
  );
}

const programOf = ({ input }) => (input === "env" ? "sh" : "tool");

function mayWrite({ form, block, callee }) {
  return ["write", "own", "run", "apply"].includes(form) || (block ?? callee?.phases ?? []).some(mayWrite);
}
