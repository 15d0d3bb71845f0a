import { type Explanation, FILES, fanout, REVIEW, single, TEST, workflow } from "./example.ts";

const retry = (keys = "") => fanout("retry", '"{review.failures}"', '"prompt": "Review {item.item}."', keys);

export const FAILURES = {
  "unread-failures": {
    title: "A phase builds on a fan-out whose failures nothing reads",
    text: "A dropped item leaves a null among the results, which a later child takes for nothing found. Reading `failures` anywhere is enough, `return` and `report` included. Results that a block returns count as read by what reads the block.",
    example: workflow([REVIEW, single("merge", '"prompt": "Merge {review.results}."')]),
    correction: ["results}.", "results}. Not reviewed: {review.failures[].item}."],
  },
  "recovery-mismatch": {
    title: "A recovery is not given the original assignment",
    text: "A recovery's child starts afresh. It needs the same form and schema, for a command the same program, at least the same tools, and every reference that the original prompt had; its `{item}` or `{item.item}` stands for the original's item.",
    example: workflow([fanout("review", FILES, '"prompt": "Review {item} for {args.concern}."'), retry()]),
    correction: ["{item.item}.", "{item.item} for {args.concern}."],
  },
  "recovery-condition": {
    title: "A recovery waits for the failures of another phase",
    text: "It is skipped when only the phase that it recovers has dropped something. This mostly comes from copying a phase.",
    example: workflow([TEST, REVIEW, retry('"when": "{test.failures}"')]),
    correction: ["{test.", "{review."],
  },
  "unread-recovery": {
    title: "A recovery's results are never read",
    text: "A recovery does not fill the gaps in the original's `results`. A later phase that wants all the work reads both.",
    example: workflow([REVIEW, retry(), single("merge", '"prompt": "Merge {review.results}."')]),
    correction: ["results}.", "results[] | concat retry.results[]}. Not reviewed: {retry.failures}."],
  },
} satisfies Record<string, Explanation>;
