import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { applyEdits, modify } from "jsonc-parser";
import type { WorkflowDocument } from "../../../grammar/schema.ts";
import { Refusal } from "../../../runtime/contracts/job.ts";
import { discover, stemOf } from "../../project/discovery.ts";
import { kindOf, readText, reasonOf } from "../../project/files.ts";
import { openProject, type Project } from "../../project/project.ts";
import { oneLine } from "../../render/terminal.ts";
import { EXIT, type Exit, notify, print, shownPath, tell } from "../shared/output.ts";
import { loadPlan } from "../shared/workflow.ts";

const STARTER = {
  description: "Split a task into parts, look into each, and sum up.",
  args: { params: { task: { type: "string", description: "What to look into." } } },
  schemas: {
    Parts: {
      type: "object",
      required: ["parts"],
      properties: { parts: { type: "array", maxItems: 5, items: { type: "string" } } },
    },
  },
  phases: [
    {
      id: "split",
      kind: "single",
      step: {
        summary: "Split the task",
        prompt: "Split this task into independent parts: {args.task}",
        schema: "Parts",
      },
    },
    {
      id: "study",
      kind: "fanout",
      over: "{split.result.parts}",
      step: { summary: "Study {item}", prompt: ["The task is: {args.task}", "Look into this part only: {item}"] },
    },
    {
      id: "summary",
      kind: "single",
      step: {
        summary: "Sum up",
        prompt: [
          "Sum up these notes on {args.task}: {study.completed}",
          "Say that these parts were not covered: {study.failures | pick item}",
        ],
      },
    },
  ],
  return: "{summary.result}",
} satisfies Omit<WorkflowDocument, "name">;

export default function create(target: string, flags: { global?: boolean; from?: string }): Exit {
  const project = openProject();
  const isPath = /\.json$/i.test(target);
  if (isPath && flags.global) throw new Refusal("--global takes a name, not a path.");
  const name = isPath ? stemOf(target) : target;
  if (!/^[\p{L}\p{N}][\p{L}\p{N}_-]*$/u.test(name)) {
    throw new Refusal(`"${name}" cannot name a workflow. Use letters, digits, - and _.`);
  }
  const file = isPath ? resolve(target) : placeFor(name, project, flags.global ? "global" : "project");
  const starter = new Map([[file, `${JSON.stringify({ name, ...STARTER }, null, 2)}\n`]]);
  const texts = flags.from === undefined ? starter : copies(flags.from, name, file);
  for (const path of texts.keys()) if (kindOf(path)) throw new Refusal(`${shownPath(path)} already exists.`);
  for (const [path, text] of texts) write(path, text);

  print(oneLine(shownPath(file)));
  const saved = isPath ? undefined : discover(project.folders).get(name);
  if (saved?.file === file)
    for (const replaced of saved.replaces) notify("note", `It replaces ${shownPath(replaced)}.`);
  const approve = isPath || flags.global || project.trusted ? "" : " --approve";
  tell(oneLine(`Edit it, then see what it would do: ultra plan ${target}${approve}`));
  return EXIT.ok;
}

function placeFor(name: string, { folders }: Project, origin: "global" | "project"): string {
  const taken = discover(folders, [origin]).get(name);
  if (taken) throw new Refusal(`There is already a workflow named ${name}: ${shownPath(taken.file)}.`);
  return join(folders[origin], `${name}.json`);
}

/** The texts to write: the workflow under its new name, and those of its prompt files that are not there already. */
function copies(from: string, name: string, file: string): Map<string, string> {
  const project = openProject({ trusted: true });
  if (!loadPlan(project, from)) throw new Refusal("Only a workflow without errors is copied.");
  const original = project.compile(project.source(from));
  const text = original.text.replace(/^\uFEFF/, "");
  const prompts = original.files
    .map(({ path, text }) => [join(dirname(file), path), text] as const)
    .filter(([path, text]) => kindOf(path) !== "file" || readText(path) !== text);
  return new Map([[file, applyEdits(text, modify(text, ["name"], name, {}))], ...prompts]);
}

function write(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text, { flag: "wx" });
  } catch (error) {
    throw new Refusal(`Cannot write ${shownPath(file)}: ${reasonOf(error)}.`);
  }
}
