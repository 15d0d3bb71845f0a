// Shorthand for phases that are blocks, values and repeats.

import { single } from "./harness.ts";

export const block = (id, phases, more = {}, step = {}) => ({
  id,
  kind: "single",
  ...more,
  step: { summary: id, phases, ...step },
});
export const value = (id, json, more = {}) => ({ id, kind: "single", ...more, step: { summary: id, value: json } });
export const each = (over, more = {}) => ({ kind: "fanout", over, ...more });
export const rounds = (max, until = undefined, more = {}) => ({ kind: "repeat", max, until, ...more });
export const repeat = (id, max, until, prompt, more = {}, step = {}) =>
  single(id, prompt, rounds(max, until, more), step);
