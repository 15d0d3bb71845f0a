// Writes a sketch as the workflows and roles that Ultra compiles.

const schemas = {
  Answer: {
    type: "object",
    required: ["ok", "xs"],
    properties: { ok: { type: "boolean" }, xs: { type: "array", items: { type: "string" } } },
  },
};
const EDITING = ["read", "edit"];

/** The arguments for `planOf`. */
export function workflowsOf({ main }) {
  const library = { callees: {}, roles: {} };
  const workflow = { schemas, phases: phasesOf(main, { library, input: "" }) };
  return [workflow, library.callees, library.roles];
}

function phasesOf(sketches, outer) {
  const scope = { ...outer, list: (id) => listOf(sketches.find((sketch) => sketch.id === id)) };
  return sketches.map((sketch) => phaseOf(sketch, scope));
}

/** Every result has `ok` and a list of texts. */
const listOf = ({ form }) => (form === "check" || form === "run" ? "lines" : "xs");

function phaseOf(sketch, scope) {
  const { id, form, via, when, require, concurrency, worktree } = sketch;
  const shared = via !== "single" && !worktree && ["write", "run", "call"].includes(form);
  return {
    id,
    kind: via === "single" ? "single" : "fanout",
    over: overOf(sketch, scope),
    when: when && (when.on === "ok" ? `{${when.from}.results | any ok}` : `{${when.from}.failures}`),
    require: require && `{${id}.results | any ok}`,
    concurrency,
    isolation: worktree && "worktree",
    writeIsolation: shared ? "Each item has its own files." : undefined,
    step: { summary: sketch.tag, ...stepOf(sketch, scope) },
  };
}

function overOf({ via, from, literal }, { list }) {
  if (from === undefined) return via === "literal" ? literal : undefined;
  const texts = `${from}.results[].${list(from)}[]`;
  return {
    xs: `{${texts}}`,
    where: `{${texts} | where . != 'b'}`,
    completed: `{${from}.completed | where result.ok}`,
    failures: `{${from}.failures}`,
    sorted: `{${texts} | sort . desc | take 3}`,
  }[via];
}

function textOf({ tag, via, from, context }, { input, list }) {
  const completed = via === "completed" && `{item.result.${list(from)}}`;
  const item = { single: "", completed, failures: "{item.code} {item.index}" }[via] ?? "{item}";
  return `${tag} ${input}/${item}/${context ? `{${context}.results}` : ""}`;
}

function stepOf(sketch, scope) {
  const { form, callee } = sketch;
  const text = textOf(sketch, scope);
  if (form === "check") return { command: ["tool", text], writes: [] };
  if (form === "run") return { command: ["tool", text] };
  if (form === "call") return { workflow: addCallee(callee, scope), args: { input: text } };
  return { prompt: text, schema: "Answer", ...agentOf(sketch, scope) };
}

function agentOf({ id, form, role }, { library }) {
  const { tools, ...rest } = {
    read: {},
    vote: { votes: { count: 3, on: "ok" } },
    shell: { tools: ["read", "bash"], writes: [] },
    write: { tools: EDITING },
    own: { tools: EDITING, writes: ["src/{item}"] },
  }[form];
  if (!role) return { tools, ...rest };
  library.roles[id] = { name: id, instructions: role, tools, model: "stub/role" };
  return { role: id, ...rest };
}

function addCallee({ name, phases }, { library }) {
  const last = phases.at(-1);
  library.callees[name] = {
    args: { params: { input: { type: "string" } } },
    schemas,
    phases: phasesOf(phases, { library, input: "{args.input}" }),
    return: { ok: `{${last.id}.results | any ok}`, xs: `{${last.id}.results[].${listOf(last)}[] | take 2}` },
  };
  return name;
}
