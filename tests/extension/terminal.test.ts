import { expect, test } from "vitest";
import { call, HANG, turns, UNAUTHORIZED } from "../support/model-server.ts";
import { isParent, parentCalling, setUp, single, terminal } from "./harness.ts";

const OVERLAY = "╭─";

test("a run opens in the overlay, where one agent is watched and steered and another aborted", async () => {
  const streamed = Promise.withResolvers();
  const ada = turns(
    call("ls", { path: "." }),
    { text: "Half\x1b]0;hijacked\x07 a thought", hold: streamed.promise },
    "Bonjour",
  );
  const { server, scratch } = await setUp((request) => {
    if (isParent(request)) return "I have read it.";
    return request.prompt.endsWith("Ada") ? ada(request) : request.prompt.endsWith("Bo") ? HANG : "One greeting";
  });
  const pi = await terminal(scratch);
  pi.enter("/ultra run greet Ada Bo");
  await pi.shows(/ultra greet {2}running.*2 running.*›.*Greet Ada.*Greet Bo.*sum +planned.*scripted\/plain/s);

  pi.press("Enter");
  await pi.shows(/agent hello\/0.*→ ls.*Half a thought/s);
  expect(pi.tmux("display-message", "-p", "#{pane_title}")).not.toContain("hijacked");
  pi.press("s");
  await pi.shows("steer:");
  pi.enter("/in French");
  await pi.shows("Sent, to be read after its current turn");
  streamed.resolve();
  await server.received(({ last }) => last === "/in French");
  await pi.shows(/✓ Greet Ada.*» \/in French.*Bonjour/s);

  pi.press("Escape");
  await pi.shows("cancel run");
  pi.press("Down");
  await pi.shows(/›.*Greet Bo/);
  pi.press("x");
  await pi.hides(OVERLAY);
  await pi.shows(/aborted.*To resume.*One greeting.*ultra greet {2}partial/s);
  pi.enter("Well?");
  expect((await server.received(isParent)).messages.at(-2).text).toMatch(/^greet: partial/);
});

test("Esc cancels everything, and the run is found in the list, read and resumed", async () => {
  const { server, scratch, children } = await setUp(({ prompt }) => (prompt.endsWith("Bo") ? HANG : "Hello there"));
  const pi = await terminal(scratch, { rows: 40 });
  pi.enter("/ultra run greet Ada Bo");
  await pi.shows("1 completed · 1 running");
  pi.press("Escape");
  await pi.shows("To resume");

  server.script = () => "Hello again";
  pi.enter("/ultra");
  await pi.shows(/Workflows.*greet +global +Greet some people.*Runs.*greet +cancelled/s);
  pi.press("End", "Enter");
  await pi.shows("r resume");
  pi.press("Enter");
  await pi.shows(/agent hello\/0.*Hello there/s);
  pi.press("q");
  await pi.shows("r resume");
  pi.press("r");
  await pi.hides(OVERLAY);
  pi.press("Enter");
  await pi.shows(/ultra greet {2}completed.*1 reused/s);
  expect(children().filter(({ prompt }) => prompt.endsWith("Ada"))).toHaveLength(1);
});

test("the model's run never takes the focus, expands to its agents, and stops with Esc", async () => {
  const child = ({ prompt }) => (prompt.endsWith("Bo") ? UNAUTHORIZED : HANG);
  const { scratch } = await setUp(parentCalling([{ name: "greet", args: { who: ["Ada", "Bo"] } }], child));
  const pi = await terminal(scratch, { args: ["--ultra", "deep"] });
  await pi.shows("ultra: deep");
  pi.enter("Greet them");
  expect(await pi.shows(/ultra greet {2}running.*Greet Ada.*Greet Bo +auth/s)).not.toContain(OVERLAY);
  pi.type("still typing");
  await pi.shows("still typing");
  pi.press("C-u", "C-o");
  await pi.shows(/Greet Ada {2}hello\/0\s+scripted\/plain:off/);

  pi.press("C-o");
  pi.enter("/ultra");
  await pi.shows(/In this session.*greet +running/s);
  pi.press("q");
  await pi.hides(OVERLAY);
  pi.press("Escape");
  await pi.shows(/ultra greet {2}cancelled/);
});

test("a thousand agents stay legible and reachable at 60 columns, and a hidden run stays in sight", async () => {
  const { scratch } = await setUp(() => HANG, { ultra: { maxAgents: 2000, concurrency: 3 } });
  const who = Array.from({ length: 1000 }, (_, index) => `guest ${index}`);
  const pi = await terminal(scratch, { columns: 60, rows: 24 });
  pi.enter(`/ultra run greet ${JSON.stringify({ who })}`);
  await pi.shows(/3 running · 997 queued.*hello .* 0\/1000/s);
  pi.press("End");
  await pi.shows(/›.*Greet guest 999.*sum +planned/s);
  pi.press("Tab");
  await pi.shows(/›.*Greet guest 0 /);
  pi.press("q");
  await pi.shows("/ultra opens it");
  pi.enter("/ultra cancel");
  await pi.shows("To resume");
  await pi.hides("/ultra opens it");
});

test("subcommands, names, parameters and values are completed", async () => {
  const { server, scratch } = await setUp();
  const pi = await terminal(scratch);
  for (const [typed, offer] of [
    ["/ultra ru", "Run a saved workflow"],
    ["gr", "<names> · Greet some people"],
    ["t", 'default "warm"'],
    ["c", "tone=curt"],
  ]) {
    pi.type(typed);
    await pi.shows(offer);
    pi.press("Tab");
    await pi.hides("→ ");
  }
  pi.type(" Ada");
  await pi.shows("/ultra run greet tone=curt Ada");
  await pi.hides("→ ");
  pi.press("Enter");
  await server.received(({ prompt }) => prompt.endsWith("Be curt to Ada"));
});

test("the list shows a plan and a broken file's errors, and a choice goes to the editor", async () => {
  const { scratch } = await setUp();
  scratch.write("agent/ultra/workflows/a.json", single("a", { prompt: "{revew.results}" }));
  scratch.write("project/.pi/ultra/workflows/b.json", single("b", { summary: "Tidy up", prompt: "Go" }));
  const pi = await terminal(scratch);
  pi.enter("/ultra");
  await pi.shows("Trust this project's workflows");
  pi.press("Enter");
  await pi.shows(/a +global +broken: 1 error.*b +project/s);
  pi.press("Enter");
  await pi.shows("revew");
  pi.press("q", "Down", "p");
  await pi.shows("Tidy up");
  pi.press("q", "Enter");
  await pi.hides(OVERLAY);
  await pi.shows("/ultra run b");
});

test("a guard's question is seen and answered while the overlay is open", async () => {
  const { scratch } = await setUp(() => HANG);
  scratch.write(
    "agent/extensions/guard.js",
    `export default (pi) => pi.on("tool_call", async ({ input }, ctx) => ({ block: !(await ctx.ui.confirm("Allow?", input.command)) }));`,
  );
  const spec = single("asks", { command: ["echo", "hello"] });
  spec.phases.push({ id: "next", kind: "single", step: { summary: "Ponder", prompt: "{only.result.ok}" } });
  const pi = await terminal(scratch);
  pi.enter(`/ultra exec ${JSON.stringify(spec)}`);
  await pi.shows(/Allow\?.*echo hello/s);
  pi.press("Enter");
  await pi.shows(/╭─.*✓ only.*Ponder/s);
  pi.press("Escape");
  await pi.shows("To resume");
});
