import { describe, expect, test } from "vitest";
import { boolean, fanout, findings, object, single, workflow } from "./support.ts";

const SCAN = fanout("scan", ["a", "b"], {
  prompt: "Scan {item} for {args.rule.name}",
  tools: ["read", "grep"],
  schema: boolean,
});
const codes = (phases, keys) => findings(workflow(phases, keys)).map((finding) => finding.split(" ")[0]);

test("failures count as read in `return`, `report`, `require` and any later phase", () => {
  const merge = single("merge", "{scan.completed}");
  expect(codes([SCAN, merge])).toEqual(["unread-failures"]);
  expect(codes([SCAN, merge], { report: "{scan.failures | count}" })).toEqual([]);
  expect(codes([{ ...SCAN, require: "{scan.failures | not}" }, merge])).toEqual([]);
  expect(codes([SCAN], { return: "{scan.results}" })).toEqual([]);
});

test("a block of values has no failures to read, unless it requires something", () => {
  const codesWith = (keys) => {
    const block = fanout("each", [1, 2], { phases: [{ ...single("same", { value: "{item}" }), ...keys }] });
    return codes([block, single("merge", "{each.results}")]);
  };
  expect([codesWith({}), codesWith({ require: "{same.result > 1}" })]).toEqual([[], ["unread-failures"]]);
});

test.each([
  [{ prompt: "{item} {args.rule}" }, []],
  [{ prompt: "{item.item} {args}", tools: ["read", "grep", "ls"] }, []],
  [{ prompt: "{item.message} {args.rule.name}" }, ['recovery-mismatch "prompt"']],
  [{ prompt: "{item} {args.rule.id}" }, ['recovery-mismatch "prompt"']],
  [{ prompt: "{args.rule}" }, ['unused-item "prompt"']],
  [{ prompt: "{item} {args}", tools: ["read"] }, ['recovery-mismatch "tools"']],
  [{ prompt: "{item} {args}", schema: object({}) }, ['recovery-mismatch "schema"']],
])("a recovery with %j gives %j", (step, expected) => {
  expect(findings(workflow([SCAN, fanout("again", "{scan.failures}", { schema: boolean, ...step })]))).toEqual(
    expected,
  );
});

test.each([
  ["{ask.result}", true],
  ["{ask.results}", true],
  ["{ask.result | not}", true],
  ["{ask.results | any . == 'yes'}", true],
  ["{ask.completed}", false],
  ["{ask.result != null}", false],
  ["{ask.results | all .}", false],
])("%s rests on free text: %s", (require, warns) => {
  expect(codes([single("ask", "Is it so?", { require })])).toEqual(warns ? ["text-condition"] : []);
});

describe("a comment silences a warning", () => {
  const text = `@0{ "name": "n", @1"schemas": { @2"A": true,
    "B": true @3
    },
    "phases": [ @4{ "id": "a", "kind": "single", "step": { "summary": "s", "prompt": "p" } },
      { "id": "b", "kind": "single", "step": { "summary": "s", "prompt": "ultra-ignore unused-phase" } } ] }`;
  const [A, B, PHASE] = ['unused-schema "A"', 'unused-schema "B"', 'unused-phase "a"'];
  test.each([
    [0, "// ultra-ignore unused-schema, unused-phase: a draft\n", []],
    [0, "/* ultra-ignore unused-phase */", [A, B]],
    [1, "\n// ultra-ignore unused-schema\n// and another comment\n", [PHASE]],
    [2, "/* ultra-ignore unused-schema */ ", [B, PHASE]],
    [3, "// ultra-ignore unused-schema because it is kept\r", [A, PHASE]],
    [4, "\n// ultra-ignore unused-schema,unused-phase\n", [A, B]],
    [4, "\n// unused-phase\n", [A, B, PHASE]],
    [4, "\n// ultra-ignore unknown-key\n", [A, B, "invalid-ignore unknown-key", PHASE]],
  ])("at %i as %j", (place, comment, left) => {
    expect(findings(text.replace(`@${place}`, comment).replace(/@\d/g, ""))).toEqual(left);
  });
});
