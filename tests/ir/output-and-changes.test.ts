import { expect, test } from "vitest";
import { rendered, single, workflow } from "./support.ts";

const returning = (reference) => workflow([single("edit", "Go")], { return: reference });

test.each([
  ["{edit.failures | matching 'src'}", "not a path"],
  ["{edit.changed | matching 3}", "not a glob or a list of them"],
  ["{edit.changed.name}", "error["],
])("%s is refused", (reference, message) => {
  expect(rendered(returning(reference))).toContain(message);
});

test.each([
  [{ shell: "make", tail: 0 }, "error[wrong-value]"],
  [{ shell: "make", tail: 9, schema: { type: "object" } }, "`tail` does not go with `schema`"],
  [{ prompt: "Go", tail: 9 }, "error[misplaced-key]"],
])("the step %j is refused", (step, message) => {
  expect(rendered(workflow([single("run", step)]))).toContain(message);
});
