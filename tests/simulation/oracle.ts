// What must be true of the project, judged from its files, the records that the person saw and the options that they gave.
import assert from "node:assert/strict";
import { linesOf, movedFile, ORIGINAL, oldFile, readTree } from "./project.ts";
import { lineOf, pathsOf } from "./workflows.ts";

const isWithin = (id, outer) => `${id}/`.startsWith(`${outer}/`);
/** A staged file or a backup, which may repeat lines. `#checkLeftovers` says when one may stay. */
const isTemporary = (path) => /\.ultra-/.test(path);
const isInGit = (path) => isWithin(path, ".git");
const saysPartial = ({ message }) => /Only some/.test(message);
const additions = (actions) => actions.filter(({ kind }) => kind === "add");

export class Oracle {
  /** Lines that must be in the project from now on. */
  #kept = new Set(Object.values(ORIGINAL).flatMap(linesOf));
  /** Paths that the person or another run may have changed. */
  #disturbed = new Set();
  #personsPaths = new Set();
  #world;
  #tree;
  #counts;

  constructor(world) {
    this.#world = world;
  }

  noteEdit(paths, line) {
    for (const path of paths) this.#personsPaths.add(path);
    this.noteDisturbed(paths);
    if (line) this.#kept.add(line);
  }

  noteDisturbed(paths) {
    for (const path of paths) this.#disturbed.add(path);
  }

  /** Whenever nothing runs, after a crash too: files are whole, no line is there twice, and none has been lost. */
  checkStop(runs) {
    this.#tree = readTree(this.#world.cwd);
    const files = Object.entries(this.#tree.files).filter(([path]) => !isInGit(path));
    this.#counts = new Map();
    for (const [path, text] of files.filter(([path]) => !isTemporary(path))) {
      assert.match(text, /^(\[[^[\]\n]+\]\n)+$/, `${path} is half written`);
      for (const line of linesOf(text)) this.#counts.set(line, (this.#counts.get(line) ?? 0) + 1);
    }
    for (const [line, count] of this.#counts) assert.equal(count, 1, `${line} is in the project ${count} times`);
    for (const run of runs) this.#checkMessages(run);
    // A commit that is under way may have a line only in its backup or its staged file.
    const aside = new Set(files.flatMap(([path, text]) => (isTemporary(path) ? linesOf(text) : [])));
    const removable = runs.flatMap(({ workflow }) => workflow.jobs.flatMap(({ actions }) => actions));
    for (const { kind, folder } of removable) if (kind === "remove") aside.add(`[${oldFile(folder)}:0]`);
    for (const line of this.#kept) assert(this.#counts.has(line) || aside.has(line), `${line} has been lost`);
  }

  /** After `checkStop`, if no commit is under way. */
  checkSettled(runs) {
    for (const run of runs) for (const job of run.workflow.jobs) this.#checkAllOrNothing(run, job);
    for (const line of this.#counts.keys()) this.#kept.add(line);
  }

  checkEnd(runs) {
    this.checkStop(runs);
    this.#checkLeftovers(runs);
    this.checkSettled(runs);
    for (const run of runs) {
      assert.match(run.record.status, /^(completed|partial|failed)$/, "The run has not ended, and offers no resume");
      if (run.record.status === "completed") assert.deepEqual(run.record.dropped, []);
      for (const job of run.workflow.jobs) {
        this.#checkPresent(run, job);
        this.#checkRepeats(run, job);
      }
    }
  }

  /** What a tool or a command has confirmed in the project itself must stay. */
  #checkMessages({ complaints, record, attempts }) {
    assert.deepEqual(complaints, [], "An agent got an error that it should not have");
    for (const { message } of record.dropped) assert.doesNotMatch(message, /ENOSPC/, "A full disk dropped an item");
    const inProject = [...attempts.values()].filter(({ job }) => job.worktrees.length === 0);
    for (const line of inProject.flatMap(confirmedLines)) this.#kept.add(line);
  }

  #linesFrom({ job, number }) {
    return additions(job.actions).filter((action) => this.#counts.has(lineOf(action, number)));
  }

  /** Undefined if someone else's change may have kept the program from trying it. */
  #isMade(action) {
    if (pathsOf(action).some((path) => this.#disturbed.has(path))) return undefined;
    const { files } = this.#tree;
    const isGone = !(oldFile(action.folder) in files);
    if (action.kind === "move")
      assert.equal(movedFile(action.folder) in files, isGone, `${action.folder} is half moved`);
    return isGone;
  }

  /** A job that is neither reported as dropped nor skipped has all of its last attempt's writes in the project. */
  #checkPresent(run, job) {
    const { dropped, phases, status } = run.record;
    if (dropped.some(({ agentId }) => isWithin(job.id, agentId))) return;
    const phase = phases.find(({ id }) => isWithin(job.id, id));
    const hasRun = phase.agents.some(({ id, status }) => id === job.id && status === "completed");
    if (status === "failed" && !hasRun) return;
    const last = run.attemptsAt(job).at(-1);
    assert(last && hasRun, `${job.id} never ran, and the run is ${status}`);
    for (const action of job.actions) {
      const isMade = action.kind === "add" ? this.#counts.has(lineOf(action, last.number)) : this.#isMade(action);
      assert(isMade !== false, `${job.id} is not reported as dropped, but this is missing: ${JSON.stringify(action)}`);
    }
  }

  /** Each repeat uses up one `--redo` that came after the write before it, and must have had a reason. */
  #checkRepeats(run, job) {
    const writers = run.attemptsAt(job).filter((attempt) => this.#linesFrom(attempt).length > 0);
    for (const [at, later] of writers.slice(1).entries()) {
      const earlier = writers[at];
      const isBetween = (order) => earlier.order < order && order <= later.order;
      const repeat = `${job.id} wrote in attempt ${earlier.number} and again in attempt ${later.number}`;
      const isPermitted = run.permissions.some(({ phase, after }) => isWithin(job.phase, phase) && isBetween(after));
      assert(isPermitted, `${repeat}, without --redo`);
      const drops = run.records.flatMap(({ dropped }) => dropped.map(({ agentId }) => agentId));
      const wasDropped = earlier.outcome?.status !== "completed" || drops.some((id) => isWithin(job.id, id));
      const before = [...run.attempts.values()].filter(({ order }) => order < later.order);
      const hasFailed = (other) => other.outcome?.result?.ok === false || drops.includes(other.job.id);
      const wasUnmet = job.requires && before.some((other) => other.job.phase === job.phase && hasFailed(other));
      const position = (attempt) => run.workflow.jobs.indexOf(attempt.job);
      const isStale = before.some((other) => isBetween(other.order) && position(other) < position(later));
      assert(
        wasDropped || wasUnmet || isStale,
        `${repeat}, although the first was good and the person only followed advice`,
      );
    }
  }

  /** A worktree's delivery and a confined command's changes arrive whole or not at all. */
  #checkAllOrNothing(run, job) {
    const isConfined = job.form === "command" && job.sets && run.sandbox;
    if (!isConfined && job.worktrees.length === 0) return;
    const attempts = run.attemptsAt(job);
    const isReported = (drop) => isWithin(job.id, drop.agentId) && saysPartial(drop);
    // Ultra may not take a change back over someone else's later edit, and must then say so.
    if (this.#disturbed.size > 0 && run.records.some(({ dropped }) => dropped.some(isReported))) return;
    // In a call's worktree, what a dropped job left is delivered with the rest.
    const isOwn = isConfined || job.worktrees.at(-1) === job.id;
    if (!isOwn) return;
    const counts = attempts.map((attempt) => this.#linesFrom(attempt).length);
    const all = additions(job.actions).length;
    for (const count of counts)
      assert(count === 0 || count === all, `Only ${count} of ${job.id}'s ${all} lines arrived`);
    for (const action of job.actions.filter(({ kind }) => kind !== "add")) {
      const isMade = this.#isMade(action);
      assert(isMade === undefined || isMade === counts.includes(all), `Only some of ${job.id}'s changes arrived`);
    }
  }

  #checkLeftovers(runs) {
    const { files, folders } = this.#tree;
    const { template, inGit } = this.#world;
    const actions = runs.flatMap(({ workflow }) => workflow.jobs.flatMap((job) => job.actions));
    const expected = [...Object.keys(ORIGINAL), ...this.#personsPaths, ...actions.flatMap(pathsOf)];
    // Without a sandbox, nothing holds a command to its set.
    if (runs.some(({ sandbox }) => !sandbox)) expected.push("stray.txt");
    // A removed file whose place was taken before it could be put back is kept beside it.
    const isPartial = runs.some(({ records }) => records.some(({ dropped }) => dropped.some(saysPartial)));
    if (isPartial) expected.push(...Object.keys(files).filter((path) => /\.ultra-backup/.test(path)));
    const paths = [...Object.keys(files), ...folders].filter((path) => !isInGit(path));
    const left = paths.filter((path) => !expected.some((each) => isWithin(each, path)));
    assert.deepEqual(left, [], "Something was left behind in the project");
    const gitFiles = (all) => Object.fromEntries(Object.entries(all).filter(([path]) => isInGit(path)));
    if (inGit) assert.deepEqual(gitFiles(files), gitFiles(template.files), "The repository was changed");
  }
}

/** The lines that a tool or a command said it had written. */
function confirmedLines({ job, number, acknowledged, outcome }) {
  const actions = job.form === "command" && outcome?.status === "completed" ? job.actions : acknowledged;
  return additions(actions).map((action) => lineOf(action, number));
}
