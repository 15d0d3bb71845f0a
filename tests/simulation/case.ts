// One generated workflow in a project of its own, with its faults, the person's edits and other runs.
import * as fs from "node:fs";
import { dirname, join, relative } from "node:path";
import { setTimeout } from "node:timers/promises";
import { injector, nameOf, passesOf, planFaults } from "./faults.ts";
import { Oracle } from "./oracle.ts";
import { addLine, OLD_FOLDERS, SHARED } from "./project.ts";
import { drawUntil, randomFrom } from "./random.ts";
import { Run } from "./run.ts";
import { generateWorkflow, pathsOf } from "./workflows.ts";

const hasWorktrees = ({ jobs }) => jobs.some(({ worktrees }) => worktrees.length > 0);

export class Case {
  #seed;
  #random;
  #world;
  #oracle;
  #runs = [];
  #otherRuns = [];
  #edits = 0;
  #files;

  constructor(seed, root, template) {
    this.#seed = seed;
    this.#random = randomFrom(seed);
    this.#world = { root, cwd: join(root, "project"), template, trace: [] };
    this.#oracle = new Oracle(this.#world);
  }

  async run(target) {
    const [random, world] = [this.#random, this.#world];
    const { workflow, sandbox } = drawUntil(
      () => ({
        sandbox: random.chance(0.7),
        workflow: generateWorkflow(random, { name: "first", oldFolders: OLD_FOLDERS }),
      }),
      (drawn) => passesOf(target.point, drawn.workflow, drawn.sandbox) >= 1,
    );
    Object.assign(world, { sandbox, inGit: hasWorktrees(workflow) || random.chance(0.8) });
    world.template.copyTo(world.cwd, world.inGit);
    this.#files = workflow.jobs.flatMap(({ actions }) => actions.flatMap(pathsOf));

    const planned = planFaults(random, target, workflow, sandbox);
    const others = { edit: (place) => this.#edit(place, faults.hit.at(-1)), secondRun: () => this.#secondRun() };
    const faults = injector(planned, random, world.trace, others);
    const run = new Run(world, "first", workflow);
    this.#runs.push(run);
    const error = await run
      .drive(faults, random, (stop) => this.#atStop(run, stop))
      .then(() => this.#oracle.checkEnd(this.#runs))
      .catch((thrown) => thrown);
    await Promise.allSettled(this.#otherRuns);
    return {
      hit: faults.hit.map(nameOf),
      status: run.record?.status,
      failure: error && this.#describe(error),
    };
  }

  async #atStop({ record }, process) {
    await Promise.all(this.#otherRuns);
    this.#oracle.checkStop(this.#runs);
    if (!process.mayHaveOpenCommit) this.#oracle.checkSettled(this.#runs);
    if (!record.resumeWith) return;
    // Life goes on while a run is stopped, also with a commit half made.
    const meanwhile = this.#random.weighted({ nothing: 7, edit: 2, run: 1 });
    if (meanwhile === "edit") this.#edit({});
    if (meanwhile === "run") await this.#secondRun().then(() => Promise.all(this.#otherRuns));
  }

  /**
   * `near` is the file that Ultra is busy with, `avoid` are those that it is about to rename, and `idle` is an attempt
   * whose program is known not to be writing.
   */
  #edit({ near = "", avoid = [], idle }, { aimed } = {}) {
    const [random, { cwd, trace }] = [this.#random, this.#world];
    const nearby = relative(cwd, near);
    const isNear = this.#files.includes(nearby) && (aimed || random.chance(0.6));
    let path = isNear ? nearby : random.pick(this.#files);
    const writing = this.#runs.flatMap(({ attempts }) => [...attempts.values()].filter(({ isWriting }) => isWriting));
    // An unconfined program can overwrite an edit that comes in the same instant, as any program can.
    const isRaced = writing.some((attempt) => attempt !== this.#runs[0].attempts.get(idle));
    if (isRaced || avoid.includes(join(cwd, path))) path = "notes.txt";
    const name = `person${this.#edits++}`;
    // Without a sandbox, a sibling's file that is moved and then made anew looks as if the program had overwritten it.
    const mayMove = SHARED.includes(path) && (this.#world.sandbox || writing.length === 0);
    if (mayMove && fs.existsSync(join(cwd, path)) && random.chance(0.2)) {
      const to = join(dirname(path), `${name}.txt`);
      fs.renameSync(join(cwd, path), join(cwd, to));
      this.#oracle.noteEdit([path, to]);
      trace.push(`the person moves ${path} to ${to}`);
    } else {
      addLine(join(cwd, path), `[${name}]`, random.chance(0.5));
      this.#oracle.noteEdit([path], `[${name}]`);
      trace.push(`the person adds [${name}] to ${path}`);
    }
  }

  /** Resolves once the run has ended or has had time to wait for the project's lock. */
  async #secondRun() {
    const name = `other${this.#runs.length}`;
    const random = randomFrom(`${this.#seed} ${name}`);
    const workflow = drawUntil(
      () => generateWorkflow(random, { name, files: this.#files, small: true }),
      (drawn) => this.#world.inGit || !hasWorktrees(drawn),
    );
    this.#oracle.noteDisturbed(workflow.jobs.flatMap(({ actions }) => actions.flatMap(pathsOf)));
    const run = new Run(this.#world, name, workflow);
    this.#runs.push(run);
    const ended = run.drive(injector([], random, this.#world.trace), random);
    this.#otherRuns.push(ended);
    let isOver = false;
    ended.catch(() => {}).then(() => (isOver = true));
    // A worktree that waits for its snapshot shows no sign of it, hence the limit.
    for (let waited = 0; waited < 100 && !isOver && !isWaiting(run); waited++) await setTimeout(5);
  }

  #describe(error) {
    const { sandbox, inGit, trace } = this.#world;
    const workflows = this.#runs.flatMap(({ workflow: { phases, callees, jobs } }) => [
      JSON.stringify({ phases, callees }, (key, value) => (key === "schema" ? undefined : value)),
      ...jobs.map(({ id, fate, stopsAfter, calls }) => `${id} (${fate} ${stopsAfter}): ${JSON.stringify(calls)}`),
    ]);
    const cause = error.code === "ERR_ASSERTION" ? error.message : error.stack;
    return [`Case ${this.#seed}: ${cause}`, JSON.stringify({ sandbox, inGit }), ...workflows, ...trace].join("\n  ");
  }
}

const isWaiting = ({ handle }) =>
  handle?.view().phases.some(({ agents }) => agents.some(({ tool }) => tool === "waiting"));
