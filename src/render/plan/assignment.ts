// Shows a step's prompt, command or arguments, filled in as far as is known before a run.
import type { Json } from "../../../ir/common/json.ts";
import { asText } from "../../../ir/evaluation/evaluate.ts";
import { fill, type Knowledge, knownValue } from "../../../ir/forecast/knowledge.ts";
import type { Line, Step, Template, Text, Value } from "../../../ir/plan/plan.ts";
import type { Assignment } from "./description.ts";

/** Fills in the references whose values are known. The others stay as written, and are collected in `awaits`. */
export class Filler {
  readonly awaits = new Set<string>();
  readonly #knowledge: Knowledge | undefined;

  constructor(knowledge?: Knowledge) {
    this.#knowledge = knowledge;
  }

  text(template: Text): string {
    return this.#written(this.#knowledge ? fill(template, this.#knowledge) : template);
  }

  #written(parts: Text): string {
    const written = parts.map((part) => {
      if (typeof part === "string") return part;
      return "lines" in part ? this.#lines(part.lines).join("\n") : this.#awaited(part.text);
    });
    return written.join("");
  }

  /** Lines that only a run can repeat or choose are shown between markers. */
  #lines(lines: Line[]): string[] {
    const marker = (words: string) => this.#awaited(`[${words}]`);
    return lines.flatMap((line) => {
      if (Array.isArray(line)) return this.#written(line);
      const opening = "each" in line ? `for each ${line.as} in ${line.each.text}` : `if ${line.if.text}`;
      const otherwise = "else" in line && line.else.length > 0 ? [marker("else"), ...this.#lines(line.else)] : [];
      return [marker(opening), ...this.#lines(line.lines), ...otherwise, marker("end")];
    });
  }

  #awaited(text: string): string {
    this.awaits.add(text);
    return text;
  }

  entries(templates: Template[]): string[] {
    return templates.flatMap((template) => {
      const [only] = template;
      if (template.length > 1 || typeof only !== "object") return [this.text(template)];
      const value = this.value({ kind: "reference", reference: only });
      return Array.isArray(value) ? value.map(asText) : [asText(value)];
    });
  }

  value(value: Value): Json {
    switch (value.kind) {
      case "constant":
        return value.value;
      case "reference": {
        const known = this.#knowledge && knownValue(value, this.#knowledge);
        return known === undefined ? this.text([value.reference]) : known;
      }
      case "text":
        return this.text(value.template);
      case "list":
        return value.elements.map((element) => this.value(element));
      case "object":
      case "product":
        return Object.fromEntries(value.members.map(([key, member]) => [key, this.value(member)]));
    }
  }
}

export function assignmentOf(step: Step, knowledge: Knowledge): Assignment {
  const filler = new Filler(knowledge);
  return {
    summary: filler.text(step.summary),
    ...workOf(step, filler),
    ...(step.writes.kind === "paths" && { writes: filler.entries(step.writes.entries) }),
    awaits: [...filler.awaits],
  };
}

function workOf(step: Step, filler: Filler): Partial<Assignment> {
  switch (step.form) {
    case "prompt":
      return { prompt: filler.text(step.prompt), cwd: step.cwd && filler.text(step.cwd) };
    case "command": {
      const command = filler.entries(step.command);
      return {
        command,
        shell: step.shell && command.at(-1),
        cwd: step.cwd && filler.text(step.cwd),
        env: step.env && Object.fromEntries(step.env.map(([name, value]) => [name, filler.text(value)])),
        stdin: step.stdin && filler.text(step.stdin),
        tail: step.tail,
      };
    }
    case "apply":
      return { apply: filler.text([step.patches]) };
    case "ask":
      return { question: filler.text(step.question), draft: step.draft && filler.value(step.draft) };
    case "call":
      return { args: filler.value(step.args) };
    case "value":
      return { value: filler.value(step.value) };
    case "block":
      return {};
  }
}
