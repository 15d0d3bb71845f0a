// Writes a sketch as the workflows and roles that Ultra compiles.
import { CONDITIONS, isCommand, isFanout, isReadable, itemText, LISTS, MENTIONS, textsIn } from "./phrases.ts";

const schemas = {
  Answer: {
    type: "object",
    required: ["ok", "xs"],
    properties: { ok: { type: "boolean" }, xs: { type: "array", maxItems: 2, items: { type: "string" } } },
  },
};
const PARAMS = {
  input: { type: "string", default: "" },
  texts: { ...schemas.Answer.properties.xs, default: ["a", "b"] },
  rounds: { type: "integer", default: 2 },
  level: { enum: ["low", "high"], default: "high" },
};
const EDITING = ["read", "edit"];

/** The arguments for `planOf`. */
export function workflowsOf({ main }) {
  const library = { callees: {}, roles: {}, files: {} };
  return [workflowOf(main, library), library.callees, library.roles, library.files];
}

function workflowOf(sketches, library) {
  return { args: { params: PARAMS }, schemas, phases: phasesOf(sketches, { library, named: () => undefined }) };
}

function phasesOf(sketches, { library, named }) {
  const scope = { library, named: (id) => sketches.find((sketch) => sketch.id === id) ?? named(id) };
  return sketches.map((sketch) => phaseOf(sketch, scope));
}

const phrase = (table, { kind, of }, { named }) => table[kind].text(named(of), named);

function phaseOf(sketch, scope) {
  const { id, form, when, require, otherwise, worktree, delivery, resolve } = sketch;
  const shared = isFanout(sketch) && !worktree && ["write", "run", "call", "block"].includes(form);
  return {
    id,
    ...itemsOf(sketch, scope),
    when: when && phrase(CONDITIONS, when, scope),
    require: require && CONDITIONS.anyOk.text(sketch),
    otherwise: otherwise && `${id} gave {${id}.results | count}.`,
    isolation: worktree && "worktree",
    delivery,
    resolve: worktree && resolve,
    writeIsolation: shared ? "Each item has its own files." : undefined,
    step: { summary: sketch.tag, cwd: sketch.cwd && "folder-{args.rounds}", ...stepOf(sketch, scope) },
  };
}

function itemsOf(sketch, { named }) {
  const { via, literal, from, other, concurrency, max, until } = sketch;
  if (via === "single") return { kind: "single" };
  if (via === "repeat")
    return { kind: "repeat", max: max === "argument" ? "{args.rounds}" : max, until: CONDITIONS[until]?.text(sketch) };
  return { kind: "fanout", over: LISTS[via].text({ literal, from: named(from), other: named(other) }), concurrency };
}

/** One template, or a list of lines. */
function textOf({ id, tag, form, itemOf, mentions, lines, variant }, scope) {
  const item = itemOf ? itemText(scope.named(itemOf), "item", scope.named) : "";
  const text = [`${tag} {args.input}`, item, ...mentions.map((mention) => phrase(MENTIONS, mention, scope))].join("/");
  const inFile = variant && !isCommand({ form });
  if (inFile) scope.library.files[`${id}.md`] = text;
  if (!lines) return inFile ? [{ file: `${id}.md` }] : text;
  return [
    inFile ? { file: `${id}.md` } : text,
    { each: `{${textsIn(scope.named(lines.of))}}`, as: "found", lines: ["- {found}"] },
    { if: phrase(CONDITIONS, lines, scope), lines: ["yes"], else: ["no"] },
  ];
}

/** The value of a call, a block or a value step that is made from a phase. */
const answerFrom = (sketch) => ({ ok: CONDITIONS.anyOk.text(sketch), xs: `{${textsIn(sketch)} | take 2}` });

function stepOf(sketch, scope) {
  const { form, block, callee, basis, resolve, variant } = sketch;
  if (block) return { phases: phasesOf(block, scope), return: answerFrom(block.findLast(isReadable)) };
  if (form === "apply") return { apply: `{${basis}.completed[].patch}`, resolve: resolve && { model: "large" } };
  const text = textOf(sketch, scope);
  const json = Array.isArray(text) ? { $text: text } : text;
  if (isCommand(sketch)) return { ...commandOf(sketch, text), writes: form === "check" ? [] : undefined };
  if (form === "approve") return { ask: text };
  if (form === "ask") return { ask: text, schema: "Answer", draft: variant && { ok: true, xs: "{args.texts}" } };
  if (form === "value") {
    const value = { ...(basis ? answerFrom(scope.named(basis)) : { ok: true, xs: "{args.texts}" }), text: json };
    return variant ? throughBlocks(sketch.id, value) : { value };
  }
  if (!callee) return { prompt: text, schema: "Answer", ...agentOf(sketch, scope.library) };
  const { name, phases } = callee;
  scope.library.callees[name] = {
    ...workflowOf(phases, scope.library),
    return: answerFrom(phases.findLast(isReadable)),
  };
  return { workflow: name, args: { input: json } };
}

/** The same value by way of a block that has no `return`, and so gives its last phase's results. */
function throughBlocks(id, value) {
  const only = (name, step) => [{ id: `${id}-${name}`, kind: "single", step: { summary: name, ...step } }];
  return { phases: only("list", { phases: only("value", { value }) }), return: `{${id}-list.result[0]}` };
}

function commandOf({ input }, text) {
  if (input === "env") return { shell: 'tool "$TEXT"', env: { TEXT: text } };
  return input === "stdin" ? { command: ["tool"], stdin: text, timeout: "1h", tail: 100 } : { command: ["tool", text] };
}

function agentOf({ id, form, role, chosen, literal, fallback }, { roles }) {
  const { tools, ...rest } = {
    read: {},
    vote: { votes: { count: 3, on: "ok" } },
    shell: { tools: ["read", "bash"], writes: [] },
    write: { tools: EDITING },
    own: { tools: EDITING, writes: ["src/{item}"] },
  }[form];
  if (role) roles[id] = { instructions: role, tools, model: "stub/role" };
  for (const name of chosen === "roleByItem" ? literal : []) roles[name] = { instructions: `You are ${name}.` };
  const choices = {
    modelByItem: { model: "{item}" },
    roleByItem: { role: "{item}" },
    levelByArgument: { thinkingLevel: "{args.level}" },
  };
  return {
    ...rest,
    ...(role ? { role: id } : { tools }),
    ...choices[chosen],
    fallback: fallback && (fallback === "model" ? { model: "large" } : { thinkingLevel: "{args.level}" }),
  };
}
