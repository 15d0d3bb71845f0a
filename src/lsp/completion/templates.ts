import { inSnippet } from "./offer.ts";

/** A snippet for a whole JSON value. */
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
];

export const SCHEMAS: Template[] = [
  {
    label: "object schema",
    snippet: object(
      '"type": "object"',
      '"required": ["${1:name}"]',
      `"properties": ${object('"${1:name}": { "type": "${2:string}" }')}`,
    ),
  },
  { label: "list schema", snippet: '{ "type": "array", "items": { "type": "${1:string}" } }' },
  { label: "enum schema", snippet: '{ "enum": ["$1"] }' },
  ...["string", "boolean", "integer", "number"].map((type) => ({
    label: `${type} schema`,
    snippet: `{ "type": "${type}" }`,
  })),
];

export function workflowTemplate(name: string): Template {
  const first = phase("work", SINGLE, '"summary": "${2:Do the task}"', '"prompt": "${3:Do this:} {args.task}"');
  const phases = `"phases": [\n\t${first.replaceAll("\n", "\n\t")}\n]`;
  return {
    label: "workflow",
    about: "A workflow with one phase.",
    snippet: object(`"name": ${inSnippet(JSON.stringify(name))}`, phases),
  };
}
