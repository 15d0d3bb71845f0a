// The reference model's rule for which dropped items a recovery has made good.

/** The dropped items of one workflow's phases that leave nothing undone. */
export function redoneIn(phases) {
  const retries = phases.flatMap(({ sketch, items }) => {
    const original = phases.find((phase) => phase.sketch.id === sketch.from);
    return sketch.via === "failures" && doesSameWork(sketch, original.sketch) ? items : [];
  });
  const recovered = (item) => retries.some((retry) => retry.origin === item && (retry.result || recovered(retry)));
  const excused = (item) => recovered(item) || (retries.includes(item) && excused(item.origin));
  return phases.flatMap(({ items }) => items.filter((item) => !item.result && excused(item)));
}

function doesSameWork(recovery, original) {
  const kindOf = ({ form, callee }) => callee?.name ?? (form === "check" || form === "run" ? "command" : "prompt");
  return kindOf(recovery) === kindOf(original);
}
