// The meaning of a run, written plainly from the manual: one phase after another, one item after another. It shares no
// code with Ultra.
import { hash } from "node:crypto";
import { redoneIn } from "./reference-recoveries.ts";
import { changedBeforeGoingOn, reuse } from "./reference-reuse.ts";

/**
 * Gives the run's status, value and phases, and all its `work`: an entry for each agent and command. On a resume,
 * `kept` is the earlier work that is reused if nothing about it has changed, and `withdrawn` is the rest.
 */
export function referenceRun({ main }, answer, { sandbox = true, kept = [], withdrawn = [], session = 0 } = {}) {
  const run = { answer, sandbox, kept: [...kept], withdrawn: [...withdrawn], session, work: [] };
  const top = { prefix: "", input: "", writes: [], queue: [], trees: [], lineage: "", path: [] };
  const { phases, status } = runWorkflow(run, main, top);
  return {
    status,
    phases,
    value: phases.at(-1).results,
    work: run.work,
    outdated: [...run.kept, ...run.withdrawn.slice(withdrawn.length)],
    session,
  };
}

export function isPure({ form, callee, worktree }, sandbox) {
  if (worktree) return false;
  if (callee) return callee.phases.every((phase) => isPure(phase, sandbox));
  return form === "read" || form === "vote" || (sandbox && (form === "check" || form === "shell"));
}

const fingerprint = (...parts) => hash("sha256", JSON.stringify(parts));

/**
 * `place` says where work stands: `writes` names the writes of earlier phases, `queue` holds the writers of the items
 * that it waited for, `trees` are the worktrees around it, and `path` has the phase and item at each level.
 */
function runWorkflow(run, sketches, place) {
  const phases = [];
  const named = (id) => phases.find((phase) => phase.sketch.id === id);
  const writes = [];
  let [halted, lost] = [false, false];
  for (const sketch of sketches) {
    const reads = [sketch.from, sketch.context, sketch.when?.from].filter(Boolean);
    const tainted = reads.some((id) => named(id).tainted) || (lost && !isPure(sketch, run.sandbox));
    const runs = !halted && !tainted && isWanted(sketch.when, named);
    const phase = { sketch, tainted, index: phases.length, items: [] };
    if (runs) runPhase(run, phase, named, { ...place, writes: [...place.writes, ...writes] });
    const { items } = phase;
    phase.results = items.map(({ result }) => result ?? null);
    phase.failures = items.flatMap(({ id, result, code }, index) => (result ? [] : [{ agentId: id, index, code }]));
    const allDropped = items.length > 0 && phase.failures.length === items.length;
    if (allDropped && sketch.via !== "failures" && !sketches.some((later) => readsFailures(later, sketch.id)))
      lost = phase.tainted = true;
    if (runs && sketch.require && !phase.results.some((result) => result?.ok)) halted = phase.unmet = true;
    writes.push(...items.flatMap((item) => item.wrote));
    phases.push(phase);
  }
  const items = phases.flatMap((phase) => phase.items);
  for (const item of redoneIn(phases)) item.redone = true;
  const whole = items.every(({ result, partial, redone }) => (result ? !partial : redone));
  return { phases, writes, status: halted || lost ? "failed" : whole ? "completed" : "partial" };
}

function readsFailures({ via, from, when }, id) {
  return (via === "failures" && from === id) || (when?.on === "failures" && when.from === id);
}

function isWanted(when, named) {
  if (!when) return true;
  const { results, failures } = named(when.from);
  return when.on === "ok" ? results.some((result) => result?.ok) : failures.length > 0;
}

const listOf = (result) => result?.xs ?? result?.lines ?? [];

/** `text` is what the step inserts of the item, and `value` tells it from other items. */
function itemsOf({ via, literal, from }, named) {
  const plain = (text, position) => ({ position: `${position}`, text, value: text });
  if (via === "single") return [plain("", 0)];
  if (via === "literal") return literal.map(plain).filter(({ text }) => text !== null);
  const source = named(from).items;
  if (via === "failures") {
    return source.flatMap((origin, index) => {
      const { id, position, value, result, code } = origin;
      return result ? [] : [{ position, text: `${code} ${index}`, value: [id, index, value, code], origin }];
    });
  }
  if (via === "completed") {
    return source
      .filter(({ result }) => result?.ok)
      .map(({ id, position, value, result }) => ({
        position,
        text: JSON.stringify(listOf(result)),
        value: [id, value, result],
      }));
  }
  const all = source.flatMap(({ position, result }) =>
    listOf(result).map((text, index) => plain(text, `${position}.${index}`)),
  );
  if (via === "xs") return all;
  if (via === "where") return all.filter(({ text }) => text !== "b");
  const descending = all.map(({ text }) => text).sort((a, b) => b.localeCompare(a));
  return descending.slice(0, 3).map(plain);
}

function runPhase(run, phase, named, outer) {
  const { sketch } = phase;
  phase.items = itemsOf(sketch, named).map((item) => ({ ...item, name: fingerprint(item.value) }));
  const ordered = sketch.concurrency === 1 && !sketch.worktree;
  const context = sketch.context ? JSON.stringify(named(sketch.context).results) : "";
  for (const [index, item] of phase.items.entries()) {
    const equals = phase.items.slice(0, index).filter(({ name }) => name === item.name).length;
    const lineage = fingerprint(outer.lineage, outer.writes.toSorted(), item.name, equals);
    const overlaps = (other) => sketch.form === "own" && !sketch.worktree && other.text === item.text;
    const waitsFor = (level) => level.phase === phase && (ordered || overlaps(level.item));
    const place = {
      writes: outer.writes,
      queue: [...outer.queue, ...run.work.filter(({ writer, path }) => writer && path.some(waitsFor))],
      trees: sketch.worktree ? [...outer.trees, { lineage }] : outer.trees,
      lineage,
      path: [...outer.path, { phase, item, index, ordered }],
    };
    item.id = outer.prefix + (sketch.via === "single" ? sketch.id : `${sketch.id}/${item.position}`);
    const outcome = runStep(run, sketch, item.id, `${sketch.tag} ${outer.input}/${item.text}/${context}`, place);
    Object.assign(item, sketch.worktree ? deliver(outcome, place.trees.at(-1)) : outcome);
  }
}

/** Later work depends on what was done in a worktree, and on whether that reached the project. */
function deliver(outcome, tree) {
  const conflict = outcome.result && tree.clashes;
  const wrote = [fingerprint(outcome.wrote.toSorted(), conflict ? "conflict" : outcome.result ? "applied" : "kept")];
  return conflict ? { code: "conflict", wrote } : { ...outcome, wrote };
}

function runStep(run, sketch, id, text, place) {
  if (sketch.callee) {
    const inner = { ...place, prefix: `${id}/`, input: text };
    const { phases, status, writes } = runWorkflow(run, sketch.callee.phases, inner);
    if (status === "failed") return { code: "session", wrote: writes };
    const { results } = phases.at(-1);
    const result = { ok: results.some((one) => one?.ok), xs: results.flatMap(listOf).slice(0, 2) };
    return { result, partial: status === "partial", wrote: writes };
  }
  if (sketch.form !== "vote") {
    const { result, code, wrote } = doWork(run, sketch, id, text, place);
    return { result, code, wrote };
  }
  const votes = [1, 2, 3].flatMap((voter) => doWork(run, sketch, `${id}#${voter}`, text, place).result ?? []);
  const result = votes.find((vote) => votes.filter(({ ok }) => ok === vote.ok).length >= 2);
  return { result, code: "no-quorum", wrote: [] };
}

function doWork(run, { form, role }, id, text, { writes, queue, trees, path }) {
  const command = form === "check" || form === "run";
  const writer = form === "write" || form === "own" || form === "run";
  const tree = trees.at(-1);
  const identity = fingerprint(text, id.split("#")[1], form, role, writes.toSorted(), tree?.lineage);
  const item = fingerprint(path.map((level) => [level.phase.sketch.id, level.item.name]));
  const work = { id, text, role, command, writer, identity, item, queue, path, worktrees: trees.length };
  const earlier = reuse(run, work);
  const { result, code, ...effects } = earlier ?? run.answer(work);
  const changes = writer && (effects.changes || changedBeforeGoingOn(run, work));
  const clashes = writer && effects.changes && effects.clashes;
  const execution = earlier?.execution ?? fingerprint(run.session, id);
  // An unconfined command may have changed ignored files, so later work depends at least on what command it was.
  const unconfined = form === "run";
  const wrote = changes ? [execution] : unconfined ? [fingerprint(work.text, tree?.lineage)] : [];
  for (const level of path) level.item.work = [...(level.item.work ?? []), work];
  if (tree && clashes) tree.clashes = true;
  run.work.push(
    Object.assign(work, { result, code, changes, clashes, unconfined, execution, wrote, reused: !!earlier }),
  );
  return work;
}
