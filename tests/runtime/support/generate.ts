import * as fc from "fast-check";

// A sketch is a workflow in the abstract. It is printed as JSON for Ultra, and read directly by the reference model.

const SCHEMA = {
  type: "object",
  required: ["ok", "xs"],
  properties: { ok: { type: "boolean" }, xs: { type: "array", items: { type: "string" } } },
};

const sometimes = (arbitrary, oneIn) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, { arbitrary, weight: 1 });

const phase = (forms) =>
  fc.record({
    form: fc.constantFrom(...forms),
    via: fc.constantFrom("single", "literal", "xs", "xs", "xs", "where", "completed", "failures", "sorted"),
    from: fc.nat(5),
    literal: fc.array(fc.constantFrom("a", "b", "c", null), { maxLength: 4 }),
    context: sometimes(fc.nat(5), 4),
    when: sometimes(fc.record({ from: fc.nat(5), on: fc.constantFrom("ok", "failures") }), 5),
    require: sometimes(fc.constant(true), 8),
    concurrency: sometimes(fc.constantFrom(1, 2), 4),
  });

const FORMS = ["read", "read", "read", "read", "vote", "write", "own"];

/** Points each reference at an earlier phase, mostly the nearest. */
function settle(phases, name) {
  return phases.map((drawn, index) => {
    const earlier = (draw) =>
      draw === undefined || index === 0 ? undefined : Math.max(0, index - 1 - (draw % 3 === 2 ? draw : 0));
    const via = index === 0 && drawn.via !== "single" ? "literal" : drawn.via;
    const inserted = via === "xs" || via === "where" || via === "sorted";
    const form = drawn.form === "own" && !inserted ? "write" : drawn.form;
    const mayWrite = form === "write" || form === "call";
    return {
      id: `p${index}`,
      tag: `${name}${index}`,
      form,
      via,
      from: via === "single" || via === "literal" ? undefined : earlier(drawn.from),
      literal: mayWrite ? [...new Set(drawn.literal)] : drawn.literal,
      context: form === "call" ? undefined : earlier(drawn.context),
      when: index > 0 && drawn.when ? { ...drawn.when, from: earlier(drawn.when.from) } : undefined,
      require: drawn.require,
      concurrency: via === "single" ? undefined : drawn.concurrency,
    };
  });
}

export const sketches = fc
  .record({
    main: fc.array(phase([...FORMS, "call"]), { minLength: 2, maxLength: 6, size: "max" }),
    callee: fc.array(phase(FORMS), { minLength: 1, maxLength: 2 }),
  })
  .map(({ main, callee }) => ({ main: settle(main, "main"), callee: settle(callee, "callee") }));

function overOf({ via, from, literal }) {
  return {
    literal,
    xs: `{p${from}.results[].xs[]}`,
    where: `{p${from}.results[].xs[] | where . != 'b'}`,
    completed: `{p${from}.completed | where result.ok}`,
    failures: `{p${from}.failures}`,
    sorted: `{p${from}.results[].xs[] | sort . desc | take 3}`,
  }[via];
}

function stepOf({ tag, form, via, context }, inCallee) {
  const item = { single: "", completed: "{item.result.xs}", failures: "{item.code} {item.index}" }[via] ?? "{item}";
  if (form === "call") return { summary: tag, workflow: "callee", args: { input: `${tag} ${item}` } };
  return {
    summary: tag,
    prompt: `${tag} ${inCallee ? "{args.input}" : ""}/${item}/${context === undefined ? "" : `{p${context}.results}`}`,
    schema: "Answer",
    ...(form === "vote" && { votes: { count: 3, on: "ok" } }),
    ...((form === "write" || form === "own") && { tools: ["read", "edit"] }),
    ...(form === "own" && { writes: ["src/{item}"] }),
  };
}

function phaseOf(sketch, inCallee) {
  const { id, form, via, when, require, concurrency } = sketch;
  return {
    id,
    kind: via === "single" ? "single" : "fanout",
    over: overOf(sketch),
    when: when && (when.on === "ok" ? `{p${when.from}.results | any ok}` : `{p${when.from}.failures}`),
    require: require && `{${id}.results | any ok}`,
    concurrency,
    writeIsolation:
      via !== "single" && (form === "write" || form === "call") ? "Each item has its own files." : undefined,
    step: stepOf(sketch, inCallee),
  };
}

export function workflowsOf({ main, callee }) {
  const last = `p${callee.length - 1}`;
  return [
    { schemas: { Answer: SCHEMA }, phases: main.map((sketch) => phaseOf(sketch, false)) },
    {
      callee: {
        args: { params: { input: { type: "string" } } },
        schemas: { Answer: SCHEMA },
        phases: callee.map((sketch) => phaseOf(sketch, true)),
        return: { ok: `{${last}.results | any ok}`, xs: `{${last}.results[].xs[] | take 2}` },
      },
    },
  ];
}
