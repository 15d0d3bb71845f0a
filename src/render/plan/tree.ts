import { isJsonObject, type Json } from "../../../ir/common/json.ts";
import { asText } from "../../../ir/evaluation/evaluate.ts";
import { displayWidth, oneLine, type Paint, plain, plural, sanitize, truncate } from "../terminal.ts";
import type { Assignment, PhaseDescription, PlanDescription, WorkflowDescription } from "./description.ts";
import { bodyOf, factsOf, headline, shapeOf } from "./facts.ts";

export interface TreeOptions {
  paint?: Paint;
  /** Columns to wrap at. */
  width?: number;
}

const LABEL_WIDTH = 9;
const MOST_ITEMS = 20;
const MOST_PROMPT_LINES = 4;

export function planTree(plan: PlanDescription, { paint = plain, width = 100 }: TreeOptions = {}): string {
  const tree = new Tree(paint, Math.max(width, 40));
  const notes = plan.notes.flatMap((note) => tree.field("", paint("warning", "note".padEnd(6)), note));
  const blocks = [tree.workflow(plan), ...plan.callees.map((callee) => tree.workflow(callee, "called: ")), notes];
  return blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

class Tree {
  readonly #paint: Paint;
  readonly #width: number;

  constructor(paint: Paint, width: number) {
    this.#paint = paint;
    this.#width = width;
  }

  workflow(workflow: WorkflowDescription, prefix = ""): string[] {
    const args = workflow.params.map(({ name, value }) =>
      value === undefined ? `${name}=?` : `${name}=${JSON.stringify(value)}`,
    );
    const rail = this.#paint("muted", "│  ");
    return [
      `${prefix}${this.#paint("bold", oneLine(workflow.name))}  ${headline(workflow)}`,
      ...(workflow.description ? this.field(rail, "", workflow.description) : []),
      ...(args.length > 0 ? this.#fact(rail, "args", args.map((arg) => truncate(oneLine(arg), 200)).join("  ")) : []),
      ...workflow.phases.flatMap((phase) => [this.#paint("muted", "│"), ...this.#phase(phase, rail)]),
      this.#paint("muted", "│"),
      `${this.#paint("muted", "└─")} ${this.#paint("bold", "result")}`,
      ...this.#value("return", workflow.return),
      ...(workflow.report === undefined ? [] : this.#value("report", workflow.report)),
    ];
  }

  /** Wrapped text with a hanging label. */
  field(rail: string, label: string, text: string): string[] {
    const indent = " ".repeat(displayWidth(label));
    const lines = wrap(oneLine(text), this.#width - displayWidth(rail) - indent.length);
    return lines.map((line, index) => rail + (index === 0 ? label : indent) + line);
  }

  #value(label: string, value: Json): string[] {
    const members = isJsonObject(value) ? Object.entries(value) : [];
    const texts = members.length > 0 ? members.map(([key, member]) => `${key}: ${asText(member)}`) : [asText(value)];
    return texts.flatMap((text, index) => this.#fact("   ", index === 0 ? label : "", text));
  }

  #phase(phase: PhaseDescription, rail: string): string[] {
    const size = this.#paint(phase.runs === "no" ? "muted" : "accent", shapeOf(phase));
    return [
      `${this.#paint("muted", "├─")} ${this.#paint("bold", phase.id)}  ${size}`,
      ...this.field(rail, "", phase.step.summary),
      ...factsOf(phase).flatMap(({ label, code, text }) => {
        const parts = [code && truncate(oneLine(code), 300), text].filter(Boolean);
        return this.#fact(rail, label, parts.join(" · "));
      }),
      ...(phase.known?.length ? this.#items(phase, phase.known, rail) : this.#body(phase.step, rail)),
    ];
  }

  #items({ items }: PhaseDescription, known: Assignment[], rail: string): string[] {
    const shown = known.slice(0, MOST_ITEMS);
    const inner = `${rail}   `;
    const lines = shown.flatMap((assignment) => [
      ...this.field(rail, this.#paint("muted", "•  "), assignment.summary),
      ...(assignment.writes ? this.#fact(inner, "writes", assignment.writes.join(", ")) : []),
      ...this.#body(assignment, inner),
    ]);
    const more = items.min - shown.length;
    return more > 0 ? [...lines, rail + this.#paint("muted", `… and ${plural(more, "more item")}`)] : lines;
  }

  #body(assignment: Assignment, rail: string): string[] {
    const { label, text } = bodyOf(assignment);
    const lines = sanitize(text)
      .split("\n")
      .filter((line) => line.trim() !== "")
      .flatMap((line, index) => this.#fact(rail, index === 0 ? label : "", line));
    const more = lines.length - MOST_PROMPT_LINES;
    // A command is shown whole: the part that was cut could be the part that matters.
    if (more < 2 || assignment.command) return lines;
    const rest = this.#paint("muted", `… ${more} more lines`);
    return [...lines.slice(0, MOST_PROMPT_LINES), rail + " ".repeat(LABEL_WIDTH) + rest];
  }

  #fact(rail: string, label: string, text: string): string[] {
    return this.field(rail, this.#paint("muted", label.padEnd(LABEL_WIDTH)), text);
  }
}

/** A word that is too long for a line stays whole. */
function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  let line = "";
  let used = 0;
  for (const word of text.split(" ")) {
    const columns = displayWidth(word);
    if (used > 0 && used + 1 + columns > width) {
      lines.push(line);
      [line, used] = [word, columns];
    } else {
      [line, used] = used > 0 ? [`${line} ${word}`, used + 1 + columns] : [word, columns];
    }
  }
  return [...lines, line];
}
