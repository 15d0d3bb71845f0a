/** Where a piece of work stands in a run. It is printed for people and records, and never parsed back. */
export interface AgentId {
  /** The item whose call it is inside. */
  caller?: AgentId;
  phase: string;
  /** The item's position in its source. Absent in a single phase. */
  position?: number[];
  /** Counted from 1. */
  voter?: number;
}

/** Such as `verify/5.0#2`, or `each/3/review/0` inside a call. */
export function printAgentId({ caller, phase, position, voter }: AgentId): string {
  const own = `${phase}${position ? `/${position.join(".")}` : ""}${voter ? `#${voter}` : ""}`;
  return caller ? `${printAgentId(caller)}/${own}` : own;
}

/** The phase's id after those of the calls around it, such as `each/review`. `--redo` and `--fail` take this. */
export function phasePathOf({ caller, phase }: AgentId): string {
  return caller ? `${phasePathOf(caller)}/${phase}` : phase;
}
