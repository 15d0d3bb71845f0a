// The reference model's rule for which dropped items a recovery has made good.

/** The dropped items of one workflow's phases that leave nothing undone. */
export function redoneIn(phases) {
  const retries = phases.flatMap(({ sketch, items }) => {
    const original = phases.find((phase) => phase.sketch.id === sketch.from);
    return sketch.via === "failures" && doesSameWork(sketch, original.sketch) ? items : [];
  });
  // A command's result has an exit code, and must have 0.
  const succeeded = ({ result }) => result && !result.exitCode;
  const recovered = (item) => retries.some((retry) => retry.origin === item && (succeeded(retry) || recovered(retry)));
  const excused = (item) => recovered(item) || (retries.includes(item) && excused(item.origin));
  return phases.flatMap(({ items }) => items.filter((item) => !item.result && excused(item)));
}

function doesSameWork(recovery, original) {
  const kindOf = ({ form, callee }) => callee?.name ?? (form === "check" || form === "run" ? "command" : "prompt");
  return kindOf(recovery) === kindOf(original) && (mayWrite(recovery) || !mayWrite(original));
}

function mayWrite({ form, callee }) {
  return ["write", "own", "run"].includes(form) || (callee?.phases ?? []).some(mayWrite);
}
