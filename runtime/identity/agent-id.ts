/** Where a piece of work stands in a run. It is printed for people and records, and never parsed back. */
export interface AgentId {
  /** The item whose call or block it is inside. */
  caller?: AgentId;
  phase: string;
  /** In a fan-out, the item's position in its source. */
  position?: number[];
  /** Both are counted from 1. */
  round?: number;
  voter?: number;
  /** It is the second attempt at a job that was dropped. */
  fallback?: true;
  /** It resolves the clash of its item's patch with this number, from 1. */
  resolver?: number;
}

/** Such as `verify/5.0#2`, or `each/3/review/0#fallback` inside a call or block. */
export function printAgentId({ caller, phase, position, round, voter, fallback, resolver }: AgentId): string {
  const place = position?.join(".") ?? round;
  let own = `${phase}${place ? `/${place}` : ""}${voter ? `#${voter}` : ""}${fallback ? "#fallback" : ""}`;
  if (resolver) own += `#resolve${resolver > 1 ? resolver : ""}`;
  return caller ? `${printAgentId(caller)}/${own}` : own;
}

/** The phase's id after those of the calls and blocks around it, such as `each/review`. `--redo` and `--fail` take this. */
export function phasePathOf({ caller, phase }: AgentId): string {
  return caller ? `${phasePathOf(caller)}/${phase}` : phase;
}

/** The rounds that it is inside, such as `/2/1`. Empty outside every repeat. */
export function roundPathOf({ caller, round }: AgentId): string {
  return `${caller ? roundPathOf(caller) : ""}${round ? `/${round}` : ""}`;
}
