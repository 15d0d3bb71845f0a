import { BUILT_IN_TOOLS, EDIT_TOOLS, SHELL_TOOLS } from "../../../grammar/vocabulary.ts";
import type { Phase, Step } from "../../../ir/plan/plan.ts";
import { agentOf, formOf, isCall, needsSandbox, toolsOf } from "../../../ir/plan/steps.ts";
import { names } from "./words.ts";

const NO_PROGRAM: Record<ReturnType<typeof formOf>["runs"], string | undefined> = {
  job: undefined,
  call: undefined,
  value: "It is only evaluated.",
  ask: "It only waits for a person.",
  apply: "It changes the files that its patches change.",
};

export function unconfinedTools(step: Step): string[] {
  return toolsOf(step).filter((tool) => !BUILT_IN_TOOLS.includes(tool));
}

/** Sentences on how the phase's write set is enforced, and where it is not. */
export function enforcementOf(phase: Phase, sandbox: boolean): string[] {
  const { step } = phase;
  const edits = toolsOf(step).filter((tool) => EDIT_TOOLS.includes(tool));
  const unconfined = unconfinedTools(step);
  const sentences = [
    isCall(step) && "Each phase inside it is held to its own write set.",
    edits.length > 0 && step.writes.kind === "paths" && `Any ${edits.join(" or ")} elsewhere is refused, by real path.`,
    needsSandbox(phase) && sandboxSentence(step, sandbox),
    unconfined.length > 0 && `Nothing confines ${names(unconfined)}: an extension's tool can write anywhere.`,
    sharingSentence(phase),
    phase.isolation &&
      !sandbox &&
      "Without the sandbox, ignored files are copied, and an absolute path can still reach the project.",
  ].filter((sentence) => typeof sentence === "string");
  if (sentences.length > 0) return sentences;
  return [
    NO_PROGRAM[formOf(step).runs] ??
      (step.writes.kind === "anything" ? "It is not confined." : "It has no tool that writes."),
  ];
}

function sandboxSentence(step: Step, sandbox: boolean): string {
  const { writes } = step;
  const program = agentOf(step) ? "its shell" : "the command";
  if (!sandbox) return `The sandbox is off, so nothing holds ${program} to this.`;
  const offline = writes.kind === "nothing" && writes.declared;
  return `The operating system's sandbox holds ${program} to this${offline ? ", with no network" : ""}.`;
}

function sharingSentence({ kind, concurrency, isolation, delivery, step }: Phase): string | undefined {
  if (delivery) {
    const kept = delivery === "hold" ? "held for a later phase" : "committed to a new branch";
    return `Each item works in its own git worktree. Its changes are ${kept}, and none is applied here.`;
  }
  if (isolation && (kind === "repeat" || concurrency === 1)) {
    return "Each works in its own git worktree, which starts from what those before it delivered.";
  }
  if (isolation) return "Each item works in its own git worktree, and the patches are applied in item order.";
  if (kind !== "fanout" || concurrency === 1 || step.writes.kind === "nothing") return undefined;
  if (step.writes.kind !== "anything") return "Items whose paths overlap run one after another.";
  const unwatched = isCall(step) || toolsOf(step).some((tool) => SHELL_TOOLS.includes(tool));
  const rule = "The first item to edit or write a file owns it, and a second is dropped as a conflict.";
  if (!isCall(step) && !agentOf(step))
    return "The commands share one tree, and nothing checks that they write different files.";
  return unwatched ? `${rule} What a shell or command writes is not held to that.` : rule;
}
