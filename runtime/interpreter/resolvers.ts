// A phase's `resolve`: one agent for a patch that clashes. It runs as the only item of a phase of its own, which no
// workflow lists, so it takes a slot and counts against the limits as any agent does.

import type { AgentSpec, Phase, PromptStep } from "../../ir/plan/plan.ts";
import { toPattern } from "../../ir/writes/entries.ts";
import type { Delivered, Settled } from "../contracts/job.ts";
import { resolverTreeIdOf } from "../identity/hashes.ts";
import { summaryOf } from "./assignment.ts";
import type { Transition } from "./events.ts";
import { addJob } from "./slots.ts";
import { type DeliveryProgress, newPhaseRun, type Task, type TaskFacts } from "./state.ts";
import { append, at, fixed, List } from "./table.ts";

type Clash = Delivered & { status: "conflict" };

/** Whether an agent takes up the delivery's clash. Its item then waits for that one's worktree. */
export function startResolver(transition: Transition, index: number, task: Task, clash: Delivered): boolean {
  const { state } = transition;
  const { id, context, item, index: place } = task.facts;
  const { parcels, done } = task.delivery as DeliveryProgress;
  const tree = parcels[done.length]?.tree.id;
  const agent = context.spec.resolve;
  if (!agent || !tree || clash.status !== "conflict" || clash.partial || !clash.clashes?.length) return false;

  const step = stepOf(agent, summaryOf(state, task), clash.clashes);
  const spec: Phase = { ...context.spec, kind: "single", step, isolation: "worktree", resolve: undefined };
  const phase = append(state.phases, [newPhaseRun({ ...at(state.phases, context.phase).facts, spec })]);
  const patterns = clash.clashes.map((path) => toPattern([{ inserted: path }]));
  const facts: TaskFacts = {
    id: { ...id, resolver: done.length + 1 },
    context: fixed({ phase, spec, frame: context.frame, step, priorWritesHash: context.priorWritesHash }),
    item,
    index: place,
    writes: { kind: "paths", patterns: patterns.flatMap((pattern) => ("refused" in pattern ? [] : pattern)) },
    treeId: resolverTreeIdOf(tree, task.ending?.writeId),
    resolves: { task: index, tree, clash },
  };
  task.resolvers = (task.resolvers ?? List.EMPTY).append([addJob(transition, facts, -1)]);
  return true;
}

/** The prompt is part of the work key, so a change to it makes stored runs ask for `--redo`. */
function stepOf(agent: AgentSpec, summary: string, files: string[]): PromptStep {
  const prompt = [
    `A change was made for this task: ${summary}`,
    "Meanwhile other changes reached the same lines. Both sides are now in these files, between conflict markers:",
    ...files.map((file) => `- ${JSON.stringify(file)}`),
    "Edit each file so that it does what both sides meant, and remove every marker. Then say in a sentence what you did.",
  ];
  return {
    form: "prompt",
    summary: [`Resolve the clash of: ${summary}`],
    prompt: [prompt.join("\n")],
    agent,
    writes: { kind: "paths", entries: [] },
  };
}

/** What has become of the clashing patch, given the resolver's outcome after its own delivery. */
export function resolvedBy(resolver: Settled, clash: Clash): Delivered {
  if (resolver.status === "completed") return { status: "applied", changed: resolver.changed ?? [] };
  const { code, message } = resolver.problem;
  return { ...clash, message: `${clash.message} Its resolver failed (${code}): ${message}` };
}
