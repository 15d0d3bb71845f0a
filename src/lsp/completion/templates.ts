// Snippets for whole phases, schemas and workflows.
import type { NodeContext } from "../documents/node-context.ts";
import { inSnippet } from "./offer.ts";

/** A snippet for a whole JSON value or member. */
export interface Template {
  label: string;
  snippet: string;
  about?: string;
}

function object(...members: string[]): string {
  return `{\n\t${members.join(",\n").replaceAll("\n", "\n\t")}\n}`;
}

function phase(id: string, kind: string[], ...step: string[]): string {
  return object(`"id": "\${1:${id}}"`, ...kind, `"step": ${object(...step)}`);
}

const SINGLE = ['"kind": "single"'];

export const PHASES: Template[] = [
  {
    label: "single phase",
    about: "One agent.",
    snippet: phase("work", SINGLE, '"summary": "$2"', '"prompt": "$3"'),
  },
  {
    label: "fan-out phase",
    about: "One agent for each item of a list.",
    snippet: phase("each", ['"kind": "fanout"', '"over": "$2"'], '"summary": "$3"', '"prompt": "$4"'),
  },
  {
    label: "command phase",
    about: "A program, run with no shell and no model.",
    snippet: phase("run", SINGLE, '"summary": "$2"', '"command": ["$3"]'),
  },
  {
    label: "call phase",
    about: "Another saved workflow.",
    snippet: phase("call", SINGLE, '"summary": "$2"', '"workflow": "$3"', '"args": {$4}'),
  },
  {
    label: "repeat phase",
    about: "Rounds, one after another, until a condition holds.",
    snippet: phase(
      "again",
      ['"kind": "repeat"', '"max": ${2:3}', '"until": "$3"'],
      '"summary": "$4"',
      '"prompt": "$5"',
    ),
  },
  {
    label: "block phase",
    about: "Several phases for each item of a list.",
    snippet: phase("each", ['"kind": "fanout"', '"over": "$2"'], '"summary": "$3"', '"phases": [\n\t$4\n]'),
  },
  {
    label: "shell phase",
    about: "A script for `sh`, which gets values through `env`.",
    snippet: phase("run", SINGLE, '"summary": "$2"', '"shell": "$3"'),
  },
  {
    label: "question phase",
    about: "Waits for a person's approval.",
    snippet: phase("approve", SINGLE, '"summary": "$2"', '"ask": "$3"'),
  },
  {
    label: "value phase",
    about: "Names a value. It starts no agent and no process.",
    snippet: phase("named", SINGLE, '"summary": "$2"', '"value": "$3"'),
  },
];

export const LINES: Template[] = [
  {
    label: "each line",
    about: "Lines for each element of a list.",
    snippet: '{ "each": "$1", "as": "${2:entry}", "lines": ["$3"] }',
  },
  { label: "if line", about: "Lines that depend on a condition.", snippet: '{ "if": "$1", "lines": ["$2"] }' },
  { label: "file line", about: "A prompt that is kept in a file.", snippet: '{ "file": "$1" }' },
  { label: "raw line", about: "Text whose braces are no references.", snippet: '{ "raw": "$1" }' },
];

function objectSchema(field: string, schema: string): string {
  const name = `"\${2:${field}}"`;
  return object('"type": "object"', `"required": [${name}]`, `"properties": ${object(`${name}: ${schema}`)}`);
}

const WITH_FIELD = objectSchema("answer", '{ "type": "${3:string}" }');
const WITH_LIST = objectSchema("files", '{ "type": "array", "items": { "type": "${3:string}" } }');

export const SCHEMAS: Template[] = [
  { label: "object schema", snippet: WITH_FIELD },
  { label: "object schema with a list", about: "For a phase that finds the items of a fan-out.", snippet: WITH_LIST },
  { label: "list schema", snippet: '{ "type": "array", "items": { "type": "${1:string}" } }' },
  { label: "enum schema", snippet: '{ "enum": ["$1"] }' },
  ...["string", "boolean", "integer", "number"].map((type) => ({
    label: `${type} schema`,
    snippet: `{ "type": "${type}" }`,
  })),
];

/** Whole members, for the objects whose keys the author chooses. */
export function memberTemplates({ path, keyword, isSchema }: NodeContext): Template[] {
  if (path === "schemas") {
    return [
      { label: "new schema", snippet: `"\${1:Answer}": ${WITH_FIELD}` },
      { label: "new schema with a list", snippet: `"\${1:Found}": ${WITH_LIST}` },
    ];
  }
  const noun = path === "args.params" ? "parameter" : keyword?.name === "properties" && !isSchema && "property";
  return noun ? [{ label: `new ${noun}`, snippet: '"${1:name}": { "type": "${2:string}" }' }] : [];
}

/** What the value of a key starts as, where its type alone does not say. */
export const STARTS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    phases: "[\n\t$1\n]",
    schemas: object("$1"),
    params: object("$1"),
    step: object('"summary": "$1"', '"prompt": "$2"'),
    votes: '{ "count": ${1:3}, "on": "$2" }',
    over: '"$1"',
    max: "${1:3}",
    timeout: '"${1:10m}"',
    cache: "true",
    resolve: "true",
    draft: '"$1"',
    fallback: '{ "model": "${1:large}" }',
    value: '"$1"',
    return: '"$1"',
    report: '"$1"',
  }),
);

export function workflowTemplate(name: string): Template {
  const first = phase("work", SINGLE, '"summary": "${2:Do the task}"', '"prompt": "${3:Do this:} {args.task}"');
  const phases = `"phases": [\n\t${first.replaceAll("\n", "\n\t")}\n]`;
  return {
    label: "workflow",
    about: "A workflow with one phase.",
    snippet: object(`"name": ${inSnippet(JSON.stringify(name))}`, phases),
  };
}
