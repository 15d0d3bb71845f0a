import type { AgentView, PhaseView } from "../../runtime/contracts/record.ts";
import { agentLine } from "../render/progress-agents.ts";
import { phaseColumns, phaseLine } from "../render/progress-rows.ts";
import type { Canvas } from "../render/progress-text.ts";
import { pointer, scrolled } from "./screen.ts";

type Row = PhaseView | AgentView;

/** Phases with their agents, scrolled to the selected agent. While the phases are few, only the agents scroll. */
export class RunList {
  #top = 0;

  lines(phases: PhaseView[], selected: AgentView | undefined, canvas: Canvas, height: number): string[] {
    const all = phases.flatMap((phase): Row[] => [phase, ...phase.agents]);
    const pinned = new Set<Row>(phases.length <= height - 3 ? phases : []);
    const moving = all.filter((row) => !pinned.has(row));
    const room = height - pinned.size;
    this.#top = scrolled(this.#top, selected ? moving.indexOf(selected) : 0, moving.length, room);
    const inSight = new Set(moving.slice(this.#top, this.#top + room));

    const columns = phaseColumns(phases);
    return all
      .filter((row) => pinned.has(row) || inSight.has(row))
      .map((row) =>
        "summary" in row
          ? pointer(row === selected, canvas) + agentLine(row, canvas).slice(1)
          : phaseLine(row, columns, canvas),
      );
  }
}
