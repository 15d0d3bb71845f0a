import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { isJsonObject, type Json } from "../../ir/common/json.ts";
import type { Param, Plan } from "../../ir/plan/plan.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import { listRuns } from "../../runtime/run.ts";
import type { Project } from "../project/project.ts";
import { splitWords } from "../project/words.ts";
import { label } from "../render/progress-text.ts";
import { DEPTHS } from "./depth.ts";
import { OPTIONS } from "./options.ts";
import type { Call } from "./shared/session.ts";
import { projectOf } from "./shared/workflows.ts";

type Offer = [word: string, description?: string];

const SUBCOMMANDS: Offer[] = [
  ["run ", "Run a saved workflow"],
  ["exec ", "Have the model write and run a workflow for a task"],
  ["plan ", "Show what a workflow would do"],
  ["resume ", "Continue a run that did not complete"],
  ["answer", "Answer the questions that were put off"],
  ["cancel", "Stop this session's runs"],
  ["save", "Save the latest one-off workflow"],
  ["depth ", "Set how much must be investigated and verified"],
];

/** Pi replaces all that follows `/ultra ` with the chosen value, so each value repeats the earlier words. */
export async function complete(call: Call, typed: string): Promise<AutocompleteItem[]> {
  const partial = /\S*$/.exec(typed)?.[0] ?? "";
  const before = typed.slice(0, typed.length - partial.length);
  const words = splitWords(before).map(({ text }) => text);
  const offers = await offersAfter(call, words, partial).catch((error) => {
    if (error instanceof Refusal) return [];
    throw error;
  });
  // Enter takes an open offer, so a finished word must offer nothing for Enter to run the command.
  if (offers.some(([word]) => word.trimEnd() === partial)) return [];
  return offers
    .filter(([word]) => word.startsWith(partial) && label(word) === word.trimEnd())
    .map(([word, description]) => ({
      value: before + word,
      label: label(word),
      description: description && label(description),
    }));
}

async function offersAfter(call: Call, [verb, ...words]: string[], partial: string): Promise<Offer[]> {
  if (verb === undefined) return SUBCOMMANDS;
  if (verb === "depth") return words.length === 0 ? Object.entries(DEPTHS) : [];
  if (verb !== "run" && verb !== "plan" && verb !== "resume") return [];
  if (partial.startsWith("-")) return OPTIONS[verb].map((option) => [`${option} `]);
  const project = projectOf(call);
  const [name] = words;
  if (verb === "resume") return name === undefined ? resumable(project) : [];
  if (name === undefined) {
    return project.workflows().map(({ name, plan }) => [`${name} `, plan ? about(plan) : "broken"]);
  }
  const source = project.library.workflow(name);
  const params = (source && project.compile(source).plan?.params) ?? [];
  // Amid plain words, an offer would be taken by the Enter that ends the sentence.
  const inProse = words.slice(1).some((word) => !/^-|=|^[\d.]+$/.test(word));
  return inProse ? [] : params.flatMap((param) => parameterOffers(param, words, partial));
}

function about({ hint, description }: Plan): string {
  return [hint, description].filter(Boolean).join(" · ");
}

async function resumable({ store }: Project): Promise<Offer[]> {
  const runs = (await listRuns(store)).filter(({ status }) => status !== "completed" && status !== "running");
  return runs.map(({ runId, workflow, status }) => [runId, `${workflow}, ${status}`]);
}

function parameterOffers(param: Param, words: string[], partial: string): Offer[] {
  const key = `${param.name}=`;
  const schema = isJsonObject(param.schema) ? param.schema : {};
  const text = (value: Json) => (typeof value === "string" ? value : JSON.stringify(value));
  if (partial.startsWith(key)) {
    const values = schema.type === "boolean" ? [true, false] : schema.enum;
    return Array.isArray(values) ? values.map((value) => [key + text(value)]) : [];
  }
  if (words.some((word) => word.startsWith(key))) return [];
  const need = param.default === undefined ? "required" : `default ${JSON.stringify(param.default)}`;
  return [[key, typeof schema.description === "string" ? `${schema.description} (${need})` : need]];
}
