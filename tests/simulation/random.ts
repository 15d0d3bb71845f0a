import { createHash } from "node:crypto";

/** Choices that follow from the seed alone. */
export function randomFrom(seed) {
  let drawn = 0;
  const next = () => createHash("md5").update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  const below = (limit) => Math.floor(next() * limit);
  return {
    below,
    chance: (probability) => next() < probability,
    pick: (list) => list[below(list.length)],
    /** A key of the object, whose values are the weights. */
    weighted(weights) {
      const entries = Object.entries(weights);
      let left = next() * entries.reduce((sum, [, weight]) => sum + weight, 0);
      return entries.find(([, weight]) => {
        left -= weight;
        return left < 0;
      })[0];
    },
  };
}

/** Draws until a value fits. */
export function drawUntil(draw, fits) {
  for (;;) {
    const value = draw();
    if (fits(value)) return value;
  }
}
