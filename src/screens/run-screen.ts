import type { AgentView, RunRecord, RunView } from "../../runtime/contracts/record.ts";
import { reasonOf } from "../project/files.ts";
import type { LiveRun } from "../project/live-run.ts";
import { renderAnswer } from "../render/answer.ts";
import { agentBlock } from "../render/progress-agents.ts";
import { HAS_SESSION } from "../render/progress-delays.ts";
import { headerLines } from "../render/progress-rows.ts";
import { type Canvas, draw, label } from "../render/progress-text.ts";
import { AgentScreen, controlsOf } from "./agent-screen.ts";
import { RunList } from "./run-list.ts";
import {
  type Action,
  actionFor,
  clamp,
  type Hint,
  hintsOf,
  type Key,
  movement,
  type Overlay,
  rule,
  type Screen,
} from "./screen.ts";
import { textScreen } from "./text-screen.ts";
import { Transcript } from "./transcript.ts";

type Subject = ({ live: LiveRun; closeAtEnd?: boolean } | { record: RunRecord }) & {
  /** What the person types to resume it. */
  resume: string;
  /** The run was started elsewhere, so Escape leaves it running and it takes two keys to cancel. */
  isGuest?: boolean;
  actions?: Action[];
};

/** The share of the height that the list leaves to the selected agent. */
const PANE_SHARE = 0.4;
const CANCEL_AGAIN = "Press c again to cancel the run.";

/** One run: its phases, all of their agents to choose from, and the chosen one in full. */
export class RunScreen implements Screen {
  readonly #overlay: Overlay;
  readonly #subject: Subject;
  readonly #live: LiveRun | undefined;
  readonly #view: () => RunView;
  /** Set once the run has ended. */
  #record: RunRecord | undefined;
  /** Until the person chooses an agent, the selection follows the work. */
  #chosen: string | undefined;
  #shown: AgentView | undefined;
  #transcript: Transcript | undefined;
  readonly #list = new RunList();
  #page = 1;
  #notice: string | undefined;

  constructor(overlay: Overlay, subject: Subject) {
    this.#overlay = overlay;
    this.#subject = subject;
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
    live.done.then(ended, () => overlay.close());
  }

  title(): string {
    return `run ${this.#view().runId}`;
  }

  isAnimated(): boolean {
    return !this.#record;
  }

  keys(): Hint[] {
    const { isGuest, actions = [] } = this.#subject;
    const rest = [
      ...hintsOf(actions),
      ...controlsOf(this.#live && this.#shown),
      "enter open",
      "↑↓ select",
      "tab next active",
    ];
    if (!this.#record) return [...(isGuest ? ["q leave", "c cancel run"] : ["esc cancel run", "q hide"]), ...rest];
    return ["esc back", "o report", ...(this.#resumable() ? ["r resume"] : []), ...rest];
  }

  lines(canvas: Canvas, height: number): string[] {
    const view = this.#view();
    const agents = this.#agents();
    const agent = this.#select(agents);
    const header = [...headerLines(view, canvas), draw([[label(this.#notice ?? ""), "accent"]], canvas)];
    const room = height - header.length;
    this.#page = Math.max(1, room - Math.floor(room * PANE_SHARE));
    const list = this.#list.lines(view.phases, agent, canvas, this.#page);
    if (!agent) return [...header, ...list];
    const position = rule(canvas, `${agents.indexOf(agent) + 1} of ${agents.length}`);
    return [...header, ...list, position, ...this.#pane(agent, canvas, room - list.length - 1)];
  }

  /** The selected agent, and the latest that it has said and done. */
  #pane(agent: AgentView, canvas: Canvas, height: number): string[] {
    if (this.#transcript?.agentId !== agent.id) {
      this.#transcript = new Transcript(this.#overlay, agent.id, this.#live);
    }
    const facts = agentBlock(agent, canvas, 0);
    // An agent's first entry is its assignment, and a command's is its output.
    const said = this.#transcript
      .entries(agent, canvas.width)
      .slice(HAS_SESSION[agent.form] ? 1 : 0)
      .flat();
    const latest = said.slice(Math.max(0, said.length - (height - facts.length)));
    return [...facts, ...latest.map((line) => draw(line, canvas))];
  }

  input(key: Key): void {
    const live = this.#record ? undefined : this.#live;
    const agent = this.#shown;
    const { isGuest, actions = [], resume } = this.#subject;
    const action = actionFor(key, actions);
    const cancels = isGuest ? key.letter === "c" && this.#notice === CANCEL_AGAIN : key.is("tui.select.cancel");
    this.#notice = undefined;
    if (action) this.#notice = action.run();
    else if (live && cancels) live.cancel().catch(this.#fail);
    else if (live && isGuest && key.letter === "c") this.#notice = CANCEL_AGAIN;
    else if (key.is("tui.select.cancel") || key.letter === "q") this.#overlay.back(this);
    else if (agent && (key.is("tui.select.confirm") || key.letter === "s")) this.#open(agent, key.letter === "s");
    else if (agent && key.letter === "x") live?.abort(agent.id).catch(this.#fail);
    else if (key.letter === "o") this.#report();
    else if (key.letter === "r" && this.#resumable()) this.#overlay.close(resume);
    else this.#move(key);
  }

  readonly #fail = (error: unknown): void => {
    this.#notice = reasonOf(error);
  };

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
    this.#overlay.push(new AgentScreen(this.#overlay, { agent: current, live: this.#live, steering }));
  }

  #report(): void {
    const record = this.#record;
    if (!record) return;
    this.#overlay.push(
      textScreen(this.#overlay, this.title(), () => renderAnswer(record, { resume: this.#subject.resume })),
    );
  }

  #resumable(): boolean {
    return this.#record?.resumeWith !== undefined;
  }
}
