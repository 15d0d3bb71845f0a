import type { AgentView, PhaseView, RunRecord, RunView } from "../../../runtime/record.ts";
import { renderAnswer } from "../../render/answer.ts";
import { agentBlock, agentLine, headerLines, phaseColumns, phaseLine } from "../../render/progress-rows.ts";
import type { Canvas } from "../../render/progress-text.ts";
import { resumeHint } from "../answer.ts";
import type { LiveRun } from "../live-run.ts";
import { AgentScreen } from "./agent-screen.ts";
import { clamp, filled, type Key, movement, type Overlay, pointer, rule, type Screen, scrolled } from "./screen.ts";
import { textScreen } from "./text-screen.ts";

type Subject = { live: LiveRun; closeAtEnd?: boolean } | { record: RunRecord };
type Row = PhaseView | AgentView;

const DETAIL_HEIGHT = 3;

function isAgent(row: Row): row is AgentView {
  return "summary" in row;
}

/** One run: its phases, all of their agents to choose from, and the chosen one in full. */
export class RunScreen implements Screen {
  readonly #overlay: Overlay;
  readonly #live: LiveRun | undefined;
  readonly #view: () => RunView;
  /** Set once the run has ended. */
  #record: RunRecord | undefined;
  /** Until the person chooses an agent, the selection follows the work. */
  #chosen: string | undefined;
  #shown: AgentView | undefined;
  #top = 0;
  #page = 1;

  constructor(overlay: Overlay, subject: Subject) {
    this.#overlay = overlay;
    if ("record" in subject) {
      this.#record = subject.record;
      this.#view = () => subject.record;
      return;
    }
    const { live, closeAtEnd } = subject;
    this.#live = live;
    this.#view = () => this.#record ?? live.view();
    const ended = (record: RunRecord) => {
      this.#record = record;
      if (closeAtEnd) overlay.back(this);
    };
    live.handle.done.then(ended, () => overlay.close());
  }

  title(): string {
    return `run ${this.#view().runId}`;
  }

  keys(): [string, string][] {
    const running = this.#shown?.status === "running";
    const keys: ([string, string] | false)[] = this.#record
      ? [["esc", "back"], ["enter", "transcript"], ["o", "report"], this.#resumable() && ["r", "resume"]]
      : [["esc", "cancel run"], ["q", "hide"], ["enter", "open"], running && ["s", "steer"], running && ["x", "abort"]];
    return [...keys.filter((key) => key !== false), ["↑↓", "select"], ["tab", "next active"]];
  }

  lines(canvas: Canvas, height: number): string[] {
    const view = this.#view();
    const header = headerLines(view, canvas);
    const rows = view.phases.flatMap((phase): Row[] => [phase, ...phase.agents]);
    const agent = this.#select(rows.filter(isAgent));
    const detail = agent ? agentBlock(agent, { ...canvas, width: canvas.width + 2 }).map((line) => line.slice(2)) : [];
    const detailHeight = height >= 14 ? DETAIL_HEIGHT : 0;
    this.#page = Math.max(1, height - header.length - 1 - (detailHeight && detailHeight + 1));
    this.#top = scrolled(this.#top, agent ? rows.indexOf(agent) : 0, rows.length, this.#page);

    const columns = phaseColumns(view.phases);
    const wider = { ...canvas, width: canvas.width + 1 };
    const list = rows
      .slice(this.#top, this.#top + this.#page)
      .map((row) =>
        isAgent(row)
          ? pointer(row === agent, canvas) + agentLine(row, wider).slice(2)
          : phaseLine(row, columns, wider).slice(1),
      );
    return [...header, "", ...filled(list, this.#page), rule(canvas), ...detail];
  }

  input(key: Key): void {
    const live = this.#record ? undefined : this.#live;
    const agent = this.#shown;
    if (key.is("tui.select.cancel") && live) live.cancel();
    else if (key.is("tui.select.cancel") || key.letter === "q") this.#overlay.back(this);
    else if (agent && (key.is("tui.select.confirm") || key.letter === "s")) this.#open(agent, key.letter === "s");
    else if (agent && key.letter === "x") live?.handle.abort(agent.id);
    else if (key.letter === "o") this.#report();
    else if (key.letter === "r" && this.#resumable()) this.#overlay.close(`/ultra resume ${this.#view().runId}`);
    else this.#move(key);
  }

  #agents(): AgentView[] {
    return this.#view().phases.flatMap(({ agents }) => agents);
  }

  #select(agents: AgentView[]): AgentView | undefined {
    const first = (status: AgentView["status"]) => agents.find((agent) => agent.status === status);
    const same = (id?: string) => agents.find((agent) => agent.id === id);
    const last = same(this.#shown?.id);
    this.#shown =
      same(this.#chosen) ??
      (last?.status === "running" ? last : first("running")) ??
      last ??
      first("dropped") ??
      agents[0];
    return this.#shown;
  }

  #move(key: Key): void {
    const agents = this.#agents();
    const at = agents.findIndex(({ id }) => id === this.#shown?.id);
    const steps = movement(key, this.#page);
    const isActive = ({ status }: AgentView) => status === "running" || status === "dropped";
    let next: AgentView | undefined;
    if (key.is("tui.input.tab")) next = agents.slice(at + 1).find(isActive) ?? agents.find(isActive);
    else if (steps !== 0) next = agents[clamp(at + steps, agents.length - 1)];
    if (!next) return;
    this.#chosen = next.id;
    this.#shown = next;
  }

  #open(agent: AgentView, steering: boolean): void {
    const current = () => this.#agents().find(({ id }) => id === agent.id) ?? agent;
    this.#chosen = agent.id;
    this.#overlay.push(new AgentScreen(this.#overlay, { agent: current, handle: this.#live?.handle, steering }));
  }

  #report(): void {
    const record = this.#record;
    if (!record) return;
    this.#overlay.push(
      textScreen(this.#overlay, this.title(), () => renderAnswer(record, { resume: resumeHint(record) })),
    );
  }

  #resumable(): boolean {
    const record = this.#record;
    return record !== undefined && !record.dryRun && record.status !== "completed" && record.status !== "running";
  }
}
