import type { RunSummary } from "../../runtime/contracts/record.ts";
import { readRun } from "../../runtime/run.ts";
import { reasonOf } from "../project/files.ts";
import type { LiveRun } from "../project/live-run.ts";
import type { Project, SavedWorkflow } from "../project/project.ts";
import { RemoteRun } from "../project/remote-run.ts";
import { countDiagnostics, prettyDiagnostics } from "../render/diagnostics.ts";
import { describePlan } from "../render/plan/describe.ts";
import { planTree } from "../render/plan/tree.ts";
import { mark, toneOf } from "../render/progress-rows.ts";
import { type Canvas, dotted, draw, duration, label, type Span, spending, tally } from "../render/progress-text.ts";
import { displayWidth, pad, plain, truncate } from "../render/terminal.ts";
import {
  clamp,
  type Hint,
  type Key,
  movement,
  type Overlay,
  pointer,
  type Screen,
  scrolled,
} from "../screens/screen.ts";
import { textScreen } from "../screens/text-screen.ts";
import { runScreen } from "./open-run.ts";
import { askQuestions } from "./questions.ts";
import type { Call } from "./shared/session.ts";
import { settingsOf } from "./shared/workflows.ts";

export interface Listing {
  project: Project;
  workflows: SavedWorkflow[];
  /** Newest first. */
  runs: RunSummary[];
}

type Run = Omit<RunSummary, "dir">;
type Choice = { workflow: SavedWorkflow } | { run: Run; live?: LiveRun };
type Row = Choice | { heading: Span };

const LONGEST_NAME = 24;

function rowsOf({ project, workflows, runs }: Listing, live: LiveRun[]): Row[] {
  const section = (title: string, rows: Row[]): Row[] =>
    rows.length > 0 ? [{ heading: [""] }, { heading: [title, "bold"] }, ...rows] : [];
  const earlier = runs.filter(({ runId }) => !live.some((run) => run.runId === runId));
  const untrusted: Row = { heading: ["This project's own are left out, as it is not trusted.", "warning"] };
  return [
    ...section(
      "In this session",
      live.map((each) => ({ run: each.view(), live: each })),
    ),
    ...section("Workflows", [
      ...workflows.map((workflow) => ({ workflow })),
      ...(project.awaitsTrust ? [untrusted] : []),
    ]),
    ...section(
      "Runs",
      earlier.map((run) => ({ run })),
    ),
  ].slice(1);
}

function nameOf(row: Row): string {
  if ("heading" in row) return "";
  return truncate(label("run" in row ? row.run.workflow : row.workflow.name), LONGEST_NAME);
}

function spansOf(row: Row, column: number, now: number): Span[] {
  if ("heading" in row) return [row.heading];
  const name = pad(nameOf(row), column + 2);
  if ("workflow" in row) {
    const { plan, origin, diagnostics } = row.workflow;
    const about: Span = plan ? [label(plan.description ?? "")] : [`broken: ${countDiagnostics(diagnostics)}`, "error"];
    return [plan ? ["   "] : [" ✗ ", "error"], [name], [pad(origin, 9), "muted"], about];
  }
  const { status, startedAt, counts, usage, runId } = row.run;
  const facts = [`${duration(now - startedAt)} ago`, ...spending(usage), runId].map((text): Span => [text, "muted"]);
  return [
    [" "],
    mark(status, now),
    [name],
    ...dotted([[status, toneOf(status)], ...tally(counts, ["dropped"]), ...facts]),
  ];
}

function nameColumn(rows: Row[]): number {
  return rows.reduce((most, row) => Math.max(most, displayWidth(nameOf(row))), 0);
}

/** The same list for modes that have no overlay. */
export function homeText(listing: Listing): string {
  const rows = rowsOf(listing, []);
  const column = nameColumn(rows);
  const canvas = { width: Number.POSITIVE_INFINITY, paint: plain };
  return rows.map((row) => draw(spansOf(row, column, Date.now()), canvas)).join("\n");
}

/** Workflows and runs. Nothing starts from here: a choice that would spend is put into the editor. */
export class HomeScreen implements Screen {
  readonly #call: Call;
  readonly #overlay: Overlay;
  readonly #closed: AbortSignal;
  readonly #listing: Listing;
  readonly #live: LiveRun[];
  #selected = 0;
  #top = 0;
  #page = 1;

  /** `closed` aborts when the overlay closes, and ends the watching of runs in other processes. */
  constructor(call: Call, overlay: Overlay, listing: Listing, closed: AbortSignal) {
    this.#call = call;
    this.#closed = closed;
    this.#overlay = overlay;
    this.#listing = listing;
    this.#live = [...call.session.runs].reverse();
  }

  title(): string {
    return "ultra";
  }

  keys(): Hint[] {
    const choice = this.#choices()[this.#selected];
    const runnable = choice && "workflow" in choice && choice.workflow.plan;
    return ["esc close", ...(runnable ? ["enter run", "p plan"] : ["enter open"]), "↑↓ select"];
  }

  lines(canvas: Canvas, height: number): string[] {
    const rows = rowsOf(this.#listing, this.#live);
    const current = rows.flatMap((row, index) => ("heading" in row ? [] : [index]))[this.#selected] ?? 0;
    const column = nameColumn(rows);
    this.#page = height;
    this.#top = scrolled(this.#top, current, rows.length, height);
    return rows.slice(this.#top, this.#top + height).map((row, index) => {
      const line = draw(spansOf(row, column, canvas.now), { ...canvas, width: canvas.width - 1 });
      return "heading" in row ? line : pointer(this.#top + index === current, canvas) + line;
    });
  }

  input(key: Key): void {
    const choices = this.#choices();
    const choice = choices[this.#selected];
    if (key.is("tui.select.cancel") || key.letter === "q") this.#overlay.back(this);
    else if (choice && key.is("tui.select.confirm")) void this.#open(choice);
    else if (choice && "workflow" in choice && key.letter === "p") this.#explain(choice.workflow);
    else this.#selected = clamp(this.#selected + movement(key, this.#page), choices.length - 1);
  }

  #choices(): Choice[] {
    return rowsOf(this.#listing, this.#live).filter((row): row is Choice => !("heading" in row));
  }

  async #open(choice: Choice): Promise<void> {
    const overlay = this.#overlay;
    if ("workflow" in choice) {
      const { name, plan } = choice.workflow;
      return plan
        ? overlay.close(`/ultra run ${label(/\s/.test(name) ? `"${name}"` : name)} `)
        : this.#explain(choice.workflow);
    }
    const { run, live } = choice;
    try {
      const subject = live ? { live } : await this.#stored(run.runId);
      overlay.push(runScreen(this.#call, this.#listing.project, overlay, subject));
    } catch (error) {
      overlay.push(textScreen(overlay, run.runId, () => reasonOf(error)));
    }
  }

  async #stored(runId: string) {
    const { store } = this.#listing.project;
    const { record } = await readRun(store, runId);
    if (record.status !== "running") return { record };
    const live = new RemoteRun(store, record, this.#closed);
    if (![...this.#call.session.asking].some((one) => one.runId === runId)) askQuestions(this.#call, live);
    return { live, isGuest: true };
  }

  #explain(workflow: SavedWorkflow): void {
    const { plan, name } = workflow;
    const settings = settingsOf(this.#call, this.#listing.project);
    const text = (width: number) =>
      [plan && planTree(describePlan(plan, { args: {}, settings }), { width }), prettyDiagnostics(workflow)]
        .filter(Boolean)
        .join("\n\n");
    this.#overlay.push(textScreen(this.#overlay, name, text));
  }
}
