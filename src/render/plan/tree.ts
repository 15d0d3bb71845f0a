import { isJsonObject, type Json } from "../../../ir/common/json.ts";
import { asText } from "../../../ir/evaluation/evaluate.ts";
import { displayWidth, oneLine, type Paint, plain, plural, sanitize, truncate } from "../terminal.ts";
import type {
  Assignment,
  LevelDescription,
  PhaseDescription,
  PlanDescription,
  WorkflowDescription,
} from "./description.ts";
import { blockHeadline, bodyOf, factsOf, headline, shapeOf } from "./facts.ts";

export interface TreeOptions {
  paint?: Paint;
  /** Columns to wrap at. */
  width?: number;
}

const LABEL_WIDTH = 9;
/** Text inside deeply nested blocks runs past the edge rather than having a word on each line. */
const NARROWEST = 20;
const MOST_ITEMS = 20;
const MOST_PROMPT_LINES = 4;

export function planTree(plan: PlanDescription, { paint = plain, width = 100 }: TreeOptions = {}): string {
  function workflowLines(workflow: WorkflowDescription, prefix = ""): string[] {
    const args = workflow.params.map(({ name, value }) =>
      value === undefined ? `${name}=?` : `${name}=${JSON.stringify(value)}`,
    );
    const rail = paint("muted", "│  ");
    return [
      `${prefix}${paint("bold", oneLine(workflow.name))}  ${headline(workflow)}`,
      ...(workflow.description ? field(rail, "", workflow.description) : []),
      ...(args.length > 0 ? fact(rail, "args", args.map((arg) => truncate(oneLine(arg), 200)).join("  ")) : []),
      ...workflow.phases.flatMap((phase) => [paint("muted", "│"), ...phaseLines(phase, "")]),
      paint("muted", "│"),
      `${paint("muted", "└─")} ${paint("bold", "result")}`,
      ...valueLines("   ", "return", workflow.return),
      ...(workflow.report === undefined ? [] : valueLines("   ", "report", workflow.report)),
    ];
  }

  /** Wrapped text with a hanging label. */
  function field(rail: string, label: string, text: string): string[] {
    const indent = " ".repeat(displayWidth(label));
    const lines = wrap(oneLine(text), Math.max(NARROWEST, Math.max(width, 40) - displayWidth(rail) - indent.length));
    return lines.map((line, index) => rail + (index === 0 ? label : indent) + line);
  }

  function valueLines(rail: string, label: string, value: Json): string[] {
    const members = isJsonObject(value) ? Object.entries(value) : [];
    const texts = members.length > 0 ? members.map(([key, member]) => `${key}: ${asText(member)}`) : [asText(value)];
    return texts.flatMap((text, index) => fact(rail, index === 0 ? label : "", text));
  }

  function phaseLines(phase: PhaseDescription, margin: string): string[] {
    const rail = margin + paint("muted", "│  ");
    const size = paint(phase.runs === "no" ? "muted" : "accent", shapeOf(phase));
    return [
      `${margin}${paint("muted", "├─")} ${paint("bold", phase.id)}  ${size}`,
      ...field(rail, "", phase.step.summary),
      ...factsOf(phase).flatMap(({ label, code, text }) => {
        const parts = [code && truncate(oneLine(code), 300), text].filter(Boolean);
        return fact(rail, label, parts.join(" · "));
      }),
      ...(phase.agent?.roles ?? []).flatMap(({ name, instructions }) =>
        fact(rail, "told", truncate(oneLine(`As ${name}: ${instructions.slice(0, 1000)}`), 160)),
      ),
      ...(phase.known?.length ? itemsLines(phase, phase.known, rail) : bodyLines(phase.step, rail)),
      ...(phase.block ? blockLines(phase, phase.block, rail) : []),
    ];
  }

  function blockLines(phase: PhaseDescription, block: LevelDescription, margin: string): string[] {
    const gap = margin + paint("muted", "│");
    return [
      ...fact(margin, "block", blockHeadline(phase, block)),
      ...block.phases.flatMap((inner) => [gap, ...phaseLines(inner, margin)]),
      gap,
      `${margin}${paint("muted", "└─")} ${paint("bold", `result of ${phase.id}`)}`,
      ...valueLines(`${margin}   `, "return", block.return),
    ];
  }

  function itemsLines({ items }: PhaseDescription, known: Assignment[], rail: string): string[] {
    const shown = known.slice(0, MOST_ITEMS);
    const inner = `${rail}   `;
    const lines = shown.flatMap((assignment) => [
      ...field(rail, paint("muted", "•  "), assignment.summary),
      ...(assignment.chosen?.length ? fact(inner, "agent", assignment.chosen.join(", ")) : []),
      ...(assignment.writes ? fact(inner, "writes", assignment.writes.join(", ")) : []),
      ...bodyLines(assignment, inner),
    ]);
    const more = items.min - shown.length;
    return more > 0 ? [...lines, rail + paint("muted", `… and ${plural(more, "more item")}`)] : lines;
  }

  function bodyLines(assignment: Assignment, rail: string): string[] {
    const { label = "", text = "" } = bodyOf(assignment) ?? {};
    const lines = sanitize(text)
      .split("\n")
      .filter((line) => line.trim() !== "")
      .flatMap((line, index) => fact(rail, index === 0 ? label : "", line));
    const more = lines.length - MOST_PROMPT_LINES;
    // A command is shown whole: the part that was cut could be the part that matters.
    if (more < 2 || assignment.command) return lines;
    const rest = paint("muted", `… ${more} more lines`);
    return [...lines.slice(0, MOST_PROMPT_LINES), rail + " ".repeat(LABEL_WIDTH) + rest];
  }

  function fact(rail: string, label: string, text: string): string[] {
    return field(rail, paint("muted", label.padEnd(LABEL_WIDTH)), text);
  }

  const notes = plan.notes.flatMap((note) => field("", paint("warning", "note".padEnd(6)), note));
  if (plan.estimate) notes.unshift(...fact("", "estimate", plan.estimate.text));
  const blocks = [workflowLines(plan), ...plan.callees.map((callee) => workflowLines(callee, "called: ")), notes];
  return blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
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
