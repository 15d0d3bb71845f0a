import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openProject } from "../../src/project/project.ts";
import { describePlan } from "../../src/render/plan/describe.ts";
import { planTree } from "../../src/render/plan/tree.ts";
import { displayWidth } from "../../src/render/terminal.ts";
import { everything, fanout, large, planOf, SETTINGS, showcase, single, VERDICT } from "./workflows.ts";

const ARGS = { files: ["a.js", "b c.js"] };
const described = (options = {}) => describePlan(showcase(), { args: ARGS, settings: SETTINGS, ...options });
const phase = (description, id) => description.phases.find((candidate) => candidate.id === id);
const edges = (description) => description.edges.map(({ from, to, kind }) => `${from} ${kind} ${to}`);

test("the tree says all that the plan knows", async () => {
  await expect(`${planTree(described())}\n`).toMatchFileSnapshot("showcase.txt");
});

test("tells edges apart, and gives an order only where nothing else implies it", () => {
  expect(edges(described())).toEqual([
    "scan stream vote",
    "scan failures again",
    "docs condition check",
    "vote data fix",
    "again order fix",
    "check order fix",
    "fix order after",
  ]);
});

test("a phase after an approval is said to wait for its answer", () => {
  const sure = { id: "sure", kind: "single", step: { summary: "Ask", ask: "Go on?" } };
  const { plan } = openProject({ trusted: false }).compile({
    file: "<inline>",
    text: JSON.stringify({ name: "asks", phases: [sure, { ...sure, id: "again" }] }),
  });
  expect(planTree(describePlan(plan, { settings: SETTINGS }))).toContain("After sure, which needs an answer.");
});

test("nothing streams across a writer, from behind a `require`, or in a sequential run", () => {
  const [first, second] = [fanout("first", ["a", "b"]), fanout("second", "{first.results}")];
  const writer = single("writer", { command: ["make"] });
  const kinds = (phases, options?) => edges(describePlan(planOf({ phases }), options));
  expect(kinds([first, second])).toEqual(["first stream second"]);
  expect(kinds([first, second], { sequential: true })).toEqual(["first data second"]);
  expect(kinds([{ ...first, require: "{first.completed}" }, second])).toEqual(["first data second"]);
  expect(kinds([first, writer, second])).toEqual(["first order writer", "first data second", "writer order second"]);
});

test("a phase waits for an earlier `require`, and says so", () => {
  const gate = single("gate", { prompt: "Go?", schema: VERDICT }, { require: "{gate.result.ok}" });
  const description = describePlan(planOf({ phases: [gate, single("work")] }));
  expect(edges(description)).toEqual(["gate order work"]);
  expect(phase(description, "work").starts).toEqual(["After gate, whose requirement must hold."]);
});

test("with the sandbox off, a sandboxed phase runs alone and is said to be unconfined", () => {
  const description = described({ settings: { ...SETTINGS, sandbox: false } });
  expect(phase(description, "check").starts[0]).toContain("without the sandbox it could write");
  expect(phase(description, "check").writes.enforcement).toEqual([
    "The sandbox is off, so nothing holds the command to this.",
  ]);
  expect(description.notes).toContain("The sandbox is off, so programs in check are not held to their write sets.");
});

test("fills in what the arguments settle and leaves results as references", () => {
  const description = described();
  expect(phase(description, "scan").known[1]).toEqual({
    item: "b c.js",
    summary: "Scan b c.js",
    prompt: "Scan b c.js for leaks.",
    awaits: [],
  });
  expect(phase(description, "fix").known[0]).toMatchObject({
    prompt: "Fix a.js: {vote.completed}",
    writes: ["a.js"],
    awaits: ["{vote.completed}"],
  });
  expect(phase(description, "check").step.command).toEqual(["make", "a.js", "b c.js"]);
  expect(phase(description, "vote").known).toBeUndefined();
});

test("notes a missing argument, and a limit that is or could be passed", () => {
  expect(described({ args: {} }).notes.join("\n")).toMatch(/could reach maxAgents \(128\).*needs a value for files/s);
  expect(described({ settings: { ...SETTINGS, maxAgents: 4 } }).notes[0]).toContain("6 agents are already known");
  expect(described().notes.join()).not.toContain("maxAgents");
});

test("counts all of a long list, and writes out only its beginning", () => {
  const files = Array.from({ length: 100_000 }, (_, index) => `file-${index}.js`);
  const description = describePlan(planOf({ phases: [fanout("read", "{args.files}", "{item} of {args.files}")] }), {
    args: { files },
  });
  expect(description.agents).toEqual({ min: 100_000, max: 100_000 });
  expect(JSON.stringify(description).length).toBeLessThan(20_000_000);
  expect(planTree(description)).toMatch(/… and 999\d\d more items/);
});

test("the tree fits its width, and passes no control sequence to the terminal", () => {
  const tree = planTree(described({ args: { files: ["\u001b[2Ja\u202e.js\nb", "日本語 ".repeat(30)] } }), {
    width: 60,
  });
  expect(tree).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  expect(Math.max(...tree.split("\n").map(displayWidth))).toBeLessThanOrEqual(60);
});

test("edges and text grow in step with the phases", () => {
  const description = describePlan(large(10_000, () => []));
  expect(description.edges).toEqual([]);
  expect(description.phases[9999].starts).toEqual(["At once."]);
  expect(description.phases[9999].overlaps).toBeUndefined();
});

test("the tree shows blocks, rounds, chosen models, patches and questions", async () => {
  const description = describePlan(everything(), { args: {}, settings: SETTINGS });
  await expect(`${planTree(description)}\n`).toMatchFileSnapshot("everything.txt");
  expect(description.edges).toContainEqual({ from: "plan", to: "task", kind: "data" });
  expect(description.callees).toEqual([]);
});

test("a model or a level from the arguments is resolved, or refused", () => {
  const plan = planOf({
    phases: [single("ask", { prompt: "Go.", model: "{args.model}", thinkingLevel: "{args.level}" })],
  });
  const agentWith = (args) => describePlan(plan, { args, settings: SETTINGS }).phases[0].agent;
  expect(agentWith({ model: "small", level: "low" })).toMatchObject({
    model: { resolved: "acme/mini" },
    thinkingLevel: "low",
  });
  expect(agentWith({ model: "opus" }).model.text).toBe("opus (or the large tier, if Pi has no such model)");
  expect(agentWith({}).model.text).toBe("{args.model}: from the arguments");
  expect(() => agentWith({ level: "hard" })).toThrow("no thinking level");
});

test("the plan of migrate says in words how its editors work", () => {
  const { plan } = openProject({ trusted: false }).compile({
    file: "<inline>",
    text: readFileSync("src/workflows/migrate.json", "utf8"),
  });
  const description = describePlan(plan, { settings: { ...SETTINGS, concurrency: 8 } });
  expect(description.phases.find(({ id }) => id === "edit").gist).toBe(
    "One agent for each file, up to 8 at once, each writing only its file.",
  );
  expect(planTree(description)).not.toMatch(/unbounded|alone:/);
});
