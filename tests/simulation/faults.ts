// The kinds of fault, the points of the write path, and which of them a case aims at.

const KINDS = ["crash", "full disk", "second run", "edit"];

const count = (list, fits) => list.filter(fits).length;
const inWorktree = ({ worktrees }) => worktrees.length > 0;
const isUnconfined = ({ form, sets }, sandbox) => form !== "tools" && !(sets && sandbox);
const toolCalls = ({ calls }) => count(calls, ({ tool }) => tool !== "shell");
const programs = ({ calls }) => count(calls, ({ tool }) => tool === "shell");
const commits = (job, sandbox) => (isUnconfined(job, sandbox) ? toolCalls(job) : job.calls.length) + inWorktree(job);
/** The job's actions that go through a commit with other changes. */
const grouped = (job, sandbox) => (inWorktree(job) || (job.form !== "tools" && job.sets && sandbox) ? job.actions : []);
const removals = (job, sandbox) => count(grouped(job, sandbox), ({ folder }) => folder);
const one = () => 1;

/**
 * The points are the file operations of a commit, the middle of a program, and the append of each kind of entry.
 * `passes` says about how often a job passes one, and `once` aims at the first time only. A point that is reached only
 * after another fault has that fault as `after`.
 */
const POINTS = {
  stage: { passes: commits },
  sync: { passes: (job, sandbox) => 2 * commits(job, sandbox) },
  backUp: { passes: (job, sandbox) => commits(job, sandbox) / 2 },
  remove: { passes: removals },
  removeFolder: { passes: removals },
  makeFolder: {
    passes: (job, sandbox) => commits(job, sandbox) && count(job.actions, ({ path }) => /^(made|docs)/.test(path)) / 2,
  },
  place: { passes: commits },
  restore: {
    passes: (job, sandbox) => +(job.form === "command" && removals(job, sandbox) > 0),
    after: { kind: "full disk", point: "place" },
    once: true,
  },
  discard: { passes: (job, sandbox) => commits(job, sandbox) / 2 },
  program: { passes: programs, kinds: KINDS.filter((kind) => kind !== "full disk") },
  "journal begin": { passes: one, once: true },
  "journal started": { passes: () => 0.5 },
  "journal entered": { passes: one },
  "journal turn": { passes: (job) => (job.form === "command" ? 0 : job.calls.length) },
  "journal read": { passes: toolCalls },
  "journal tool result": { passes: toolCalls },
  "journal stale": {
    passes: toolCalls,
    after: { kind: "edit", point: "backUp", timing: "after", aimed: true },
    once: true,
  },
  "journal unconfined": { passes: (job, sandbox) => isUnconfined(job, sandbox) * programs(job) },
  "journal observed": { passes: (job, sandbox) => isUnconfined(job, sandbox) * programs(job) },
  "journal staging": { passes: commits },
  "journal intent": { passes: commits },
  "journal changed": { passes: (job) => job.calls.length },
  "journal undone": { passes: commits, after: { kind: "full disk", point: "place" }, once: true },
  "journal leftovers": {
    passes: (job, sandbox) => commits(job, sandbox) / 2,
    after: { kind: "full disk", point: "discard" },
    once: true,
  },
  "journal snapshot": { passes: inWorktree, once: true },
  "journal worktree": { passes: (job) => 2 * inWorktree(job) },
  "journal delivered": { passes: inWorktree },
  "journal ended": { passes: () => 0.7 },
  "journal end": { passes: one, once: true },
  "journal continued": { passes: toolCalls, after: { kind: "crash", point: "place" }, once: true },
  "journal forgot": { passes: ({ fate }) => +(fate === "dropped"), once: true },
  "journal reopened": { passes: ({ fate }) => +(fate === "outage"), once: true },
};

/** Every kind at every point. A program's own full disk cannot be faked, since Ultra asks the file system. */
export const TARGETS = Object.entries(POINTS).flatMap(([point, { kinds = KINDS }]) =>
  kinds.map((kind) => ({ kind, point })),
);

export const targetOf = (number) => TARGETS[number % TARGETS.length];

export const nameOf = ({ kind, point }) => `${kind} at ${point}`;

export const passesOf = (point, { jobs }, sandbox) =>
  jobs.reduce((sum, job) => sum + POINTS[point].passes(job, sandbox), 0);

/** The target, after what leads to it, and sometimes a second fault, which may strike the recovery from the first. */
export function planFaults(random, target, workflow, sandbox) {
  const detailed = (fault, passes) => ({
    timing: random.pick(["before", "during", "after"]),
    lasts: random.chance(0.5),
    skips: random.below(passes),
    ...fault,
  });
  const { after, once } = POINTS[target.point];
  const faults = [detailed(target, once ? 1 : Math.floor(passesOf(target.point, workflow, sandbox)))];
  if (after) faults.unshift(detailed({ ...after, lasts: false }, 1));
  if (random.chance(0.3)) {
    const points = Object.keys(POINTS).filter((point) => point !== "program" && passesOf(point, workflow, sandbox) > 0);
    faults.push(detailed({ kind: random.pick([...KINDS, "cancel"]), point: random.pick(points) }, 2));
  }
  return faults;
}

/** Gives out the planned faults in order. `others` has `edit` and `secondRun`. */
export function injector(planned, random, trace, others) {
  const waiting = [...planned];
  const hit = [];
  const upcoming = (...points) =>
    points.includes(waiting[0]?.point) && waiting[0].skips-- <= 0 ? waiting[0] : undefined;
  const fire = (fault) => {
    if (!fault || fault !== waiting[0]) return undefined;
    hit.push(waiting.shift());
    trace.push(`${nameOf(fault)} (${fault.timing}${fault.kind === "full disk" && fault.lasts ? ", lasting" : ""})`);
    return fault;
  };
  return { ...others, random, hit, upcoming, fire, at: (points) => fire(upcoming(...points)) };
}
