// Shows a step's prompt, command or arguments, filled in as far as is known before a run.
import type { Json } from "../../../ir/common/json.ts";
import { asText } from "../../../ir/evaluation/evaluate.ts";
import { fill, type Knowledge, knownValue } from "../../../ir/forecast/knowledge.ts";
import type { Step, Template, Value } from "../../../ir/plan/plan.ts";
import type { Assignment } from "./description.ts";

/** Fills in the references whose values are known. The others stay as written, and are collected in `awaits`. */
export class Filler {
  readonly awaits = new Set<string>();
  readonly #knowledge: Knowledge | undefined;

  constructor(knowledge?: Knowledge) {
    this.#knowledge = knowledge;
  }

  text(template: Template): string {
    const parts = this.#knowledge ? fill(template, this.#knowledge) : template;
    for (const part of parts) if (typeof part !== "string") this.awaits.add(part.text);
    return parts.map((part) => (typeof part === "string" ? part : part.text)).join("");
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
      return { prompt: filler.text(step.prompt) };
    case "command":
      return { command: filler.entries(step.command) };
    case "call":
      return { args: filler.value(step.args) };
  }
}
