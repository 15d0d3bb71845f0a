// Helpers with which the catalogue builds its example workflows.

import type { Library, Role } from "../analysis/library.ts";

export interface Explanation {
  title: string;
  /** Why it matters and what to do, in Markdown. */
  text: string;
  /** A whole workflow with this one mistake. */
  example: string;
  /** Replacing the first text with the second leaves no diagnostic. */
  correction: [wrong: string, right: string];
}

export function workflow(phases: string[], { before = "", after = "" } = {}): string {
  const head = before && `  ${before},\n`;
  const tail = after && `,\n  ${after}`;
  return `{\n  "name": "example",\n${head}  "phases": [\n    ${phases.join(",\n    ")}\n  ]${tail}\n}`;
}

function phase(id: string, keys: string, step: string): string {
  const summary = id.replace(/^./, (first) => first.toUpperCase());
  return `{ "id": "${id}", ${keys},\n      "step": { "summary": "${summary}", ${step.replaceAll("\n", `\n${" ".repeat(16)}`)} } }`;
}

export function single(id: string, step: string, keys = ""): string {
  return phase(id, `"kind": "single"${keys && `, ${keys}`}`, step);
}

export function fanout(id: string, over: string, step: string, keys = ""): string {
  return phase(id, `"kind": "fanout", "over": ${over}${keys && `, ${keys}`}`, step);
}

export function repeat(id: string, max: string, step: string, keys = ""): string {
  return phase(id, `"kind": "repeat", "max": ${max}${keys && `, ${keys}`}`, step);
}

export const FILES = '["a.ts", "b.ts"]';
export const TEST = single("test", '"command": ["npm", "test"]');
export const REVIEW = fanout("review", FILES, '"prompt": "Review {item}."');

export function objectSchema(properties: string): string {
  return `"schema": { "type": "object", "properties": { ${properties} } }`;
}

const WORKFLOWS = new Map([
  ["summarise", workflow([single("read", '"prompt": "Summarise {args.file}."')]).replace("example", "summarise")],
  ["unfinished", '{ "name": "unfinished" }'],
]);

const ROLES = new Map<string, Role | { broken: string }>([
  ["explore", { name: "explore", instructions: "Look, and change nothing.", readOnly: true }],
  ["auditor", { broken: "its front matter is not valid YAML" }],
]);

/** The saved workflows and roles that the examples name. */
export const EXAMPLE_LIBRARY: Library = {
  workflow(name) {
    const text = WORKFLOWS.get(name);
    return text === undefined ? undefined : { file: `${name}.json`, text };
  },
  role: (name) => ROLES.get(name),
  workflowNames: () => [...WORKFLOWS.keys()],
  roleNames: () => [...ROLES.keys()],
};
