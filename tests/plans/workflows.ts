import { compile } from "../../ir/compile.ts";

export function planOf(workflow: object, callees: { name: string }[] = []) {
  const { plan, diagnostics } = compile(JSON.stringify({ name: "test", ...workflow }), {
    workflow(name) {
      const callee = callees.find((candidate) => candidate.name === name);
      return callee && { file: `${name}.json`, text: JSON.stringify(callee) };
    },
    role: () => undefined,
    workflowNames: () => callees.map(({ name }) => name),
    roleNames: () => [],
  });
  if (!plan) throw new Error(diagnostics.map(({ message }) => message).join("\n"));
  return plan;
}

const stepOf = (step: string | object) => ({
  summary: "Work",
  ...(typeof step === "string" ? { prompt: step } : step),
});

export const single = (id: string, step: string | object = "Work.", rest = {}) => ({
  id,
  kind: "single",
  step: stepOf(step),
  ...rest,
});

export const fanout = (id: string, over: unknown, step: string | object = "Work on {item}.", rest = {}) => ({
  ...single(id, step, rest),
  kind: "fanout",
  over,
});

export const VERDICT = { type: "object", required: ["ok"], properties: { ok: { type: "boolean" } } };

export const listSchema = (maxItems?: number) => ({
  type: "object",
  required: ["list"],
  properties: { list: { type: "array", items: { type: "string" }, maxItems } },
});

export const SETTINGS = { models: { small: "acme/mini" }, sandbox: true, maxAgents: 128 };

/** Has every kind of edge, step and write set. */
export function showcase() {
  const lint = { name: "lint", args: { params: ["path"] }, phases: [single("look", "Lint {args.path}.")] };
  const phases = [
    fanout("scan", "{args.files}", {
      summary: "Scan {item}",
      prompt: "Scan {item} for {args.topic}.",
      schema: listSchema(2),
      model: "small",
    }),
    single("docs", { summary: "Read the docs", prompt: "Are there docs?", schema: VERDICT, model: "large:high" }),
    fanout("vote", "{scan.results[].list[]}", {
      prompt: "Is {item} real?",
      schema: VERDICT,
      votes: { count: 3, on: "ok" },
    }),
    fanout("again", "{scan.failures}", { prompt: "Scan {item.item} for {args.topic}.", schema: listSchema(2) }),
    single(
      "check",
      { command: ["make", "{args.files}"], writes: [] },
      { when: "{docs.result.ok}", require: "{check.result.ok}" },
    ),
    fanout("fix", "{args.files}", {
      prompt: "Fix {item}: {vote.completed}",
      tools: ["edit", "deploy"],
      writes: ["{item}"],
    }),
    single("after", { workflow: "lint", args: { path: "src" } }),
  ];
  const params = { files: { type: "array", items: { type: "string" } }, topic: { type: "string", default: "leaks" } };
  return planOf({ description: "A bit of everything.", args: { params }, phases }, [lint]);
}

export const MARKUP = `</template></pre></script><img src=x onerror="document.title='run'"> "q" \`c\` **b** %%{init: {}}%% fa:fa-car $$x$$ #35; &amp;`;

/** Holds markup wherever a workflow can hold text, and has ids that mean something to Mermaid or JavaScript. */
export function markedUp() {
  const step = { summary: "{item}", prompt: "Say {item} {end.result}", model: `m${MARKUP.replace(/[:{}]/g, "")}` };
  const phases = [
    single("end", { summary: "{args.text}", prompt: "{args.text}" }),
    fanout("constructor", ["{args.text}"], step, { when: `{end.results | any . == '<b>"x"</b>'}` }),
    single("__proto__", { command: ["echo", "{args.text}"] }),
  ];
  return planOf({ name: "<b>name</b>", description: MARKUP, args: { params: { text: { type: "string" } } }, phases });
}

/** `readsOf` gives the earlier phases that each one reads. */
export function large(count: number, readsOf: (index: number) => number[]) {
  const phases = Array.from({ length: count }, (_, index) => {
    const references = readsOf(index).flatMap((other) => (other >= 0 && other < index ? [`{p${other}.result}`] : []));
    return single(`p${index}`, { summary: `Step number ${index}`, prompt: `Work. ${references.join(" ")}` });
  });
  return planOf({ phases });
}

/** Blocks, rounds, values, lines, chosen models, full commands, patches and a question. */
export function everything() {
  const code = {
    summary: "Code",
    tools: ["read", "edit"],
    model: "{task.item.model}",
    fallback: { model: "large" },
    prompt: [
      "Do {task.item.goal}.",
      { if: "{green.last}", lines: ["{green.last.stdout | tail 80}"], else: ["{plan.result}"] },
    ],
  };
  const test = {
    summary: "Test",
    shell: 'make "$GOAL"',
    env: { GOAL: "{task.item.goal}" },
    cwd: "app",
    timeout: "10m",
  };
  const round = {
    summary: "Round {green.round}",
    return: "{test.result}",
    phases: [single("code", code), single("test", test)],
  };
  const green = single("green", round, {
    kind: "repeat",
    max: "{args.rounds}",
    until: "{green.last.ok}",
    otherwise: "Still red.",
  });
  return planOf({
    name: "everything",
    args: { params: { rounds: { type: "integer", default: 3 } } },
    phases: [
      single("plan", { summary: "Plan", prompt: "Plan it." }),
      fanout(
        "task",
        { goal: ["parse"], model: ["small", "acme/big:high"] },
        { summary: "{item.goal}", phases: [green] },
        { isolation: "worktree", delivery: "hold" },
      ),
      single("best", { summary: "Pick one", value: "{task.completed | first}" }),
      single("agree", { summary: "Agree", ask: "Apply {best.result.patch.files}?" }),
      single("land", { summary: "Apply", apply: "{best.result.patch}", resolve: true }),
    ],
    return: "{task.failures}",
    report: { $text: [{ each: "{land.result.files}", as: "file", lines: ["- {file}"] }] },
  });
}
