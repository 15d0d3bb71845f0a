// Generates workflows that write, each with a list of what its jobs are meant to do.
import { planOf } from "../runtime/support/harness.ts";
import { movedFile, oldFile, SHARED } from "./project.ts";

const SCHEMA = { type: "object", required: ["ok"], properties: { ok: { type: "boolean" } } };

/** The line that an action adds. It names the attempt, so that a repeat can be traced to its permission. */
export const lineOf = (action, attempt) => `[${action.id}#${attempt}]`;

export function pathsOf({ kind, path, folder }) {
  if (kind === "add") return [path];
  return kind === "move" ? [oldFile(folder), movedFile(folder)] : [oldFile(folder)];
}

/**
 * `name` starts the id of each action. Moves and removals take their folders from `oldFolders`, and lines are added to
 * `files`. Worktrees and programs are the costly parts, so most workflows are short.
 */
export function generateWorkflow(random, { name, oldFolders = [], files = SHARED, small = false }) {
  const [jobs, callees, args] = [[], {}, {}];
  const unused = [...oldFolders];
  let actionCount = 0;

  function action(tool) {
    const kinds = tool === "shell" && unused.length > 0 ? { add: 2, move: 1, remove: 1 } : { add: 1 };
    const kind = random.weighted(kinds);
    return kind === "add" ? addition() : { kind, folder: unused.pop() };
  }

  function addition() {
    const id = `${name}${actionCount++}`;
    const path = random.chance(0.8) ? random.pick(files) : `made/${id}/file.txt`;
    return { kind: "add", id, path, atTop: random.chance(0.5) };
  }

  /** One tool call of an agent, or a whole command. */
  function call(tool) {
    const more = tool === "shell" ? Array.from({ length: random.below(3) }, () => action(tool)) : [];
    return { tool, actions: [addition(), ...more] };
  }

  function job(shape, id, around) {
    const { form, sets, requires } = shape;
    const tool = () => random.pick(form === "shells" ? ["shell", "shell", "edit"] : ["edit", "write"]);
    const calls =
      form === "command" ? [call("shell")] : Array.from({ length: 1 + random.below(2) }, () => call(tool()));
    const fates = form === "command" ? { strays: sets ? 1 : 0 } : { outage: 1, dropped: 1, "gives up": 1 };
    const fate = random.weighted({ fine: 9, fails: requires ? 6 : 0, ...fates });
    const actions = calls.flatMap((each) => each.actions);
    const writes = actions.flatMap(({ path, folder }) => path ?? [folder, `moved/${folder}`]);
    jobs.push({
      id,
      ...around,
      form,
      sets,
      requires,
      calls,
      actions,
      fate,
      stopsAfter: random.below(calls.length + 1),
    });
    return { name: id, writes: [...new Set(writes)] };
  }

  function shapeOf(isTop) {
    const form = random.weighted({ tools: 10, shells: 3, command: 4, call: isTop && !small ? 2 : 0 });
    const layout = random.weighted({ single: 3, ordered: 2, concurrent: 4 });
    const worktree = random.chance(small ? 0.08 : 0.11);
    const sets = form !== "call" && random.chance(0.5);
    const requires = form !== "call" && random.chance(0.12);
    return { form, layout, worktree, sets, requires, inner: form === "call" && shapeOf(false) };
  }

  function itemsOf(shape, id, around) {
    const count = shape.layout === "single" ? 1 : random.weighted({ 1: small ? 2 : 0, 2: 4, 3: small ? 0 : 1 });
    return Array.from({ length: Number(count) }, (_, at) => {
      const itemId = shape.layout === "single" ? id : `${id}/${at}`;
      const inside = { ...around, worktrees: [...around.worktrees, ...(shape.worktree ? [itemId] : [])] };
      if (!shape.inner) return job(shape, itemId, inside);
      return { items: itemsOf(shape.inner, `${itemId}/inner`, { ...inside, phase: `${around.phase}/inner` }) };
    });
  }

  function phaseOf({ form, layout, worktree, sets, requires, inner }, id, list) {
    const item = layout === "single" ? `${list}[0]` : "item";
    const step = { summary: id, ...(sets && { writes: [`{${item}.writes}`] }) };
    if (inner) {
      callees[`${id}-callee`] = { phases: [phaseOf(inner, "inner", "args.items")] };
      Object.assign(step, { workflow: `${id}-callee`, args: { items: `{${item}.items}` } });
    } else if (form === "command") step.command = ["echo", `{${item}.name}`];
    else {
      const tools = ["read", "edit", "write", ...(form === "shells" ? ["bash"] : [])];
      Object.assign(step, { prompt: `Do {${item}.name}`, tools, schema: SCHEMA });
    }
    return {
      id,
      step,
      ...(layout === "single" ? { kind: "single" } : { kind: "fanout", over: `{${list}}` }),
      ...(layout === "ordered" && { concurrency: 1 }),
      ...(layout === "concurrent" && !sets && !worktree && { writeIsolation: "Keep to your own files." }),
      ...(worktree && { isolation: "worktree" }),
      ...(requires && { require: `{${id}.results | all ok}` }),
    };
  }

  const count = small ? 1 : Number(random.weighted({ 1: 6, 2: 3, 3: 0.5 }));
  const phases = Array.from({ length: count }, (_, at) => {
    const [id, shape] = [`${name}-phase${at}`, shapeOf(true)];
    args[`items${at}`] = itemsOf(shape, id, { phase: id, worktrees: [] });
    return phaseOf(shape, id, `args.items${at}`);
  });
  return { jobs, args, phases, callees, compile: () => planOf({ phases }, callees) };
}

/**
 * The program for a shell call or a command. No action destroys a line that it does not know, so every lost line is
 * Ultra's doing. With `$HOLD` set, it stops after its first action until that file exists. With `careful`, it leaves out
 * what it finds done.
 */
export function scriptOf(actions, attempt, careful = false) {
  const [first, ...rest] = actions.map((action) => {
    const { kind, path, folder, atTop } = action;
    if (kind === "add") {
      const line = lineOf(action, attempt);
      const parent = path.includes("/") ? path.replace(/\/[^/]*$/, "") : ".";
      const append = `[ -d ${parent} ] || mkdir -p ${parent}; echo '${line}' >> ${path}`;
      const add = atTop ? `if [ -s ${path} ]; then sed -i '1i ${line}' ${path}; else ${append}; fi` : append;
      return careful ? `grep -rqF '${line}' . || { ${add}; }` : add;
    }
    const [from, to] = [oldFile(folder), movedFile(folder)];
    const change =
      kind === "move"
        ? `[ ! -e ${to} ] && mkdir -p moved/${folder} && mv ${from} ${to}`
        : `{ read -r one; read -r two; [ "$one$two" = '[${from}:0]' ]; } < ${from} && rm ${from}`;
    return `[ -e ${from} ] && ${change} && rmdir ${folder} 2> /dev/null`;
  });
  const hold = `[ -z "$HOLD" ] || { trap - TERM; echo holding; until [ -e "$HOLD" ]; do sleep 0.01; done; trap '' TERM; }`;
  // An unconfined `sed -i` that is ended halfway leaves its own temporary file, which no runtime could prevent.
  return ["trap '' TERM", first, hold, ...rest, "true"].join("\n");
}
