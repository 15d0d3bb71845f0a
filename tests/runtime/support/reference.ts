// The meaning of a run, written plainly from the manual: one phase after another, one item after another. It shares no
// code with Ultra.
import { hash } from "node:crypto";
import { CONDITIONS, isCommand, isReadable, isRepeat, LISTS, MENTIONS, textsOf } from "./phrases.ts";
import { redoneIn } from "./reference-recoveries.ts";
import { changedBeforeGoingOn, reuse } from "./reference-reuse.ts";

/**
 * Gives the run's status, value and phases, and all its `work`: an entry for each agent and command. On a resume,
 * `kept` is the earlier work that is reused if nothing about it has changed, and `withdrawn` is the rest.
 */
export function referenceRun(
  sketch,
  answer,
  { sandbox = true, optimise = true, kept = [], withdrawn = [], session = 0 } = {},
) {
  const run = { answer, sandbox, optimise, kept: [...kept], withdrawn: [...withdrawn], session, work: [] };
  const top = { prefix: "", input: "", named: () => {}, writes: [], queue: [], trees: [], lineage: "", path: [] };
  const { phases, status } = runPhases(run, sketch.main, top);
  const outdated = [...run.kept, ...run.withdrawn.slice(withdrawn.length)];
  return { sketch, status, phases, value: phases.at(-1).results, work: run.work, outdated, session };
}

export function isPure({ form, block, callee, worktree }, sandbox) {
  if (worktree) return false;
  if (block || callee) return (block ?? callee.phases).every((phase) => isPure(phase, sandbox));
  return (
    ["read", "vote", "value", "ask", "approve"].includes(form) || (sandbox && (form === "check" || form === "shell"))
  );
}

const fingerprint = (...parts) => hash("sha256", JSON.stringify(parts));

/** What a phase reads of others, in its blocks too. */
function readsOf({ via, from, other, basis, when, lines, mentions = [], block = [] }) {
  const lists = [{ kind: via, of: from }, { of: other }, { of: basis }];
  return [...lists, when, lines, ...mentions, ...block.flatMap(readsOf)].filter((read) => read?.of);
}

const isRead = (field, { id }, sketches) =>
  sketches.flatMap(readsOf).some(({ kind, of }) => kind === field && of === id);

/**
 * `place` says where work stands. `writes` names the writes of earlier phases, `queue` holds the writers of the items
 * that it waited for, `trees` are the worktrees around it, and `path` has the phase and item at each level.
 */
function runPhases(run, sketches, place) {
  const phases = [];
  const sibling = (id) => phases.find((phase) => phase.sketch.id === id);
  const named = (id) => sibling(id) ?? place.named(id);
  const writes = [];
  let [halted, lost] = [false, false];
  for (const sketch of sketches) {
    const { when, via, from } = sketch;
    const tainted = readsOf(sketch).some(({ of }) => sibling(of)?.tainted) || (lost && !isPure(sketch, run.sandbox));
    const phase = {
      sketch,
      tainted,
      index: phases.length,
      depth: place.path.length,
      items: [],
      results: [],
      failures: [],
    };
    phase.recovers = via === "failures" ? sibling(from) : undefined;
    phases.push(phase);
    if (halted || tainted || (when && !CONDITIONS[when.kind].meaning(named(when.of)))) continue;

    (isRepeat(sketch) ? runRounds : runItems)(run, phase, { ...place, named, writes: [...place.writes, ...writes] });
    writes.push(...phase.items.flatMap(({ wrote }) => wrote));
    if (isLost(phase, sketches)) lost = phase.tainted = true;
    if (isUnmet(phase, sketches)) halted = phase.unmet = true;
  }
  for (const item of redoneIn(phases)) item.redone = true;
  const whole = phases
    .flatMap(({ items }) => items)
    .every(({ result, partial, redone }) => (result ? !partial : redone));
  return { phases, writes, status: halted || lost ? "failed" : whole ? "completed" : "partial" };
}

function isLost({ sketch, items, failures, recovers }, sketches) {
  return items.length > 0 && failures.length === items.length && !recovers && !isRead("failures", sketch, sketches);
}

/** A refusal is a false `require`. So are rounds that run out, unless something reads `done`. */
function isUnmet(phase, sketches) {
  if (phase.sketch.form === "approve") return !phase.results[0].approved;
  if (phase.done === false && !isRead("done", phase.sketch, sketches)) return true;
  return phase.sketch.require && !CONDITIONS.anyOk.meaning(phase);
}

function runRounds(run, phase, place) {
  const { max, until } = phase.sketch;
  phase.done = !until;
  for (let round = 1; round <= (max === "argument" ? 2 : max); round++) {
    const item = { position: `${round}`, name: `${round}` };
    phase.items.push(item);
    runItem(run, phase, item, place);
    if (!item.result) phase.done = false;
    else if (until) phase.done = CONDITIONS[until].meaning(phase);
    if (!item.result || (until && phase.done)) return;
  }
}

function runItems(run, phase, place) {
  const { via, literal, from, other } = phase.sketch;
  const lists = { literal, from: asSource(place.named(from), phase), other: place.named(other) };
  const items = via === "single" ? [{ position: "0", value: null }] : LISTS[via].meaning(lists);
  phase.items = items.map((item) => ({ ...item, name: fingerprint(item.value) }));
  for (const item of phase.items) runItem(run, phase, item, place);
}

/** Positions carry on from a sibling's items. A list from outside a block is numbered afresh. */
function asSource(source, { sketch, depth }) {
  if (!source || source.depth === depth) return source;
  const isListed = ({ result }) => ({ completed: !!result, failures: !result })[sketch.via] ?? true;
  const items = source.items.map((item, index) => ({
    ...item,
    position: `${source.items.slice(0, index).filter(isListed).length}`,
  }));
  return { ...source, items };
}

/** Each item or round comes after the writes of those before it, as a phase comes after those of earlier phases. */
function takesTurns(sketch) {
  if (sketch.worktree && !sketch.delivery && sketch.concurrency === 1) return true;
  return (
    isRepeat(sketch) || ["resultsSoFar", "lastSoFar", "completedSoFar"].some((kind) => isRead(kind, sketch, [sketch]))
  );
}

function runItem(run, phase, item, outer) {
  const { sketch } = phase;
  const index = phase.results.length;
  const inTurn = takesTurns(sketch);
  const ordered = inTurn || sketch.concurrency === 1;
  const writes = [...outer.writes, ...(inTurn ? phase.items.slice(0, index).flatMap(({ wrote }) => wrote) : [])];
  const equals = phase.items.slice(0, index).filter(({ name }) => name === item.name).length;
  const lineage = fingerprint(outer.lineage, writes.toSorted(), item.name, inTurn ? index : equals);
  const overlaps = (other) => sketch.form === "own" && !sketch.worktree && other.text === item.text;
  const waitsFor = (level) => level.phase === phase && !inTurn && (ordered || overlaps(level.item));
  const place = {
    ...outer,
    writes,
    queue: [...outer.queue, ...run.work.filter(({ writer, path }) => writer && path.some(waitsFor))],
    trees: sketch.worktree ? [...outer.trees, { lineage }] : outer.trees,
    lineage,
    path: [...outer.path, { phase, item, index, ordered }],
  };
  item.id = outer.prefix + (sketch.via === "single" ? sketch.id : `${sketch.id}/${item.position}`);
  const outcome = runStep(run, sketch, item.id, place);
  Object.assign(item, sketch.worktree ? deliver(run, outcome, place) : outcome);
  phase.results.push(item.result ?? null);
  if (!item.result) phase.failures.push({ agentId: item.id, index, code: item.code });
}

/** Later work depends on what was done in a worktree, and on whether that reached the project. */
function deliver(run, outcome, place) {
  const { phase, item } = place.path.at(-1);
  const tree = place.trees.at(-1);
  const outside = { ...place, trees: place.trees.slice(0, -1) };
  const fate = !outcome.result ? "kept" : phase.sketch.delivery ? "held" : applyPatch(run, tree, item.id, outside);
  const wrote = [fingerprint(outcome.wrote.toSorted(), fate)];
  return fate === "conflict" ? { code: "conflict", wrote } : { ...outcome, wrote, tree, touched: fate === "applied" };
}

/** A patch that clashes goes in if its resolver completes, and that one's own changes do not clash. */
function applyPatch(run, { clashes, lineage }, itemId, place, number = 1) {
  const { sketch } = place.path.at(-1).phase;
  if (!clashes || !sketch.resolve) return clashes ? "conflict" : "applied";
  const tree = { lineage: fingerprint(lineage, "resolver") };
  const job = {
    id: `${itemId}#resolve${number > 1 ? number : ""}`,
    text: `Resolve the clash of: ${sketch.tag}`,
    model: sketch.form === "apply" ? "large" : "stub/one",
    level: "off",
  };
  const { result } = doWork(run, { form: "write" }, job, { ...place, trees: [...place.trees, tree] });
  return result && !tree.clashes ? "applied" : "conflict";
}

/** Every patch is tried, in order, whatever became of those before it. */
function runApply(run, id, held, place) {
  const trees = held.items.flatMap(({ result, tree }) => (result ? [tree] : []));
  const fates = trees.map((tree, index) => applyPatch(run, tree, id, place, index + 1));
  const wrote = trees.map(({ lineage }, index) => fingerprint(lineage, fates[index]));
  const touched = fates.includes("applied");
  if (fates.includes("conflict")) return { code: "conflict", wrote, touched };
  return { result: { files: touched ? ["file"] : [] }, wrote, touched };
}

function textOf({ tag, itemOf, mentions, lines }, { input, named }) {
  const item = itemOf ? MENTIONS.item.meaning(named(itemOf)) : "";
  const text = [`${tag} ${input}`, item, ...mentions.map(({ kind, of }) => MENTIONS[kind].meaning(named(of)))].join(
    "/",
  );
  if (!lines) return text;
  const source = named(lines.of);
  const verdict = CONDITIONS[lines.kind].meaning(source) ? "yes" : "no";
  return [text, ...textsOf(source).map((found) => `- ${found}`), verdict].join("\n");
}

const answerFrom = (phase) => ({ ok: CONDITIONS.anyOk.meaning(phase), xs: textsOf(phase).slice(0, 2) });

function runStep(run, sketch, id, place) {
  const { form, block, callee, basis, variant } = sketch;
  if (form === "apply") return runApply(run, id, place.named(basis), place);
  if (block) return runInner(run, block, { ...place, prefix: `${id}/` });
  const text = textOf(sketch, place);
  if (callee) return runInner(run, callee.phases, { ...place, prefix: `${id}/`, input: text, named: () => {} });
  if (form === "value")
    return { result: { ...(basis ? answerFrom(place.named(basis)) : { ok: true, xs: ["a", "b"] }), text }, wrote: [] };
  if (form === "ask" || form === "approve") {
    const question = { id, text: variant ? `${text}a,b` : text, question: true, approval: form === "approve" };
    return { result: run.answer(question).result, wrote: [] };
  }
  if (form !== "vote") return runJob(run, sketch, id, text, place);
  const votes = [];
  const winner = () => votes.find((vote) => votes.filter(({ ok }) => ok === vote.ok).length >= 2);
  for (let voter = 1; voter <= 3 && !(run.optimise && winner()); voter++)
    votes.push(...[runJob(run, sketch, `${id}#${voter}`, text, place).result ?? []].flat());
  return { result: winner(), code: "no-quorum", wrote: [] };
}

function runInner(run, sketches, place) {
  const { phases, status, writes } = runPhases(run, sketches, place);
  const effects = { wrote: writes, touched: phases.some(CONDITIONS.changed.meaning) };
  if (status === "failed") return { code: "session", ...effects };
  return {
    result: answerFrom(phases.findLast(({ sketch }) => isReadable(sketch))),
    partial: status === "partial",
    ...effects,
  };
}

function runJob(run, sketch, id, text, place) {
  const agent = { ...agentOf(sketch, place.path.at(-1).item), cwd: sketch.cwd && "folder-2" };
  const attempts = [doWork(run, sketch, { id, text, ...agent }, place)];
  const [first] = attempts;
  if (sketch.fallback && !first.result) {
    const other = sketch.fallback === "model" ? { model: "large" } : { level: "high" };
    first.fallback = doWork(run, sketch, { id: `${id}#fallback`, text, ...agent, ...other, told: first.code }, place);
    attempts.push(first.fallback);
  }
  const { result, code } = attempts.at(-1);
  return {
    result,
    code,
    wrote: attempts.flatMap(({ wrote }) => wrote),
    touched: attempts.some(({ changes }) => changes),
  };
}

function agentOf(sketch, { text }) {
  const { role, chosen } = sketch;
  if (isCommand(sketch)) return { command: true };
  return {
    role: chosen === "roleByItem" ? `You are ${text}.` : role,
    model: chosen === "modelByItem" ? text : role ? "stub/role" : "stub/one",
    level: chosen === "levelByArgument" ? "high" : "off",
  };
}

function doWork(run, { form }, job, { writes, queue, trees, path }) {
  const { id, ...assignment } = job;
  const writer = form === "write" || form === "own" || form === "run";
  const tree = trees.at(-1);
  const rounds = path.filter(({ phase }) => isRepeat(phase.sketch)).map(({ index }) => index);
  const identity = fingerprint(assignment, id.split("#").slice(1), rounds, form, writes.toSorted(), tree?.lineage);
  const item = fingerprint(path.map((level) => [level.phase.sketch.id, level.item.name]));
  const work = { ...job, writer, identity, item, queue, path, worktrees: trees.length };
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
