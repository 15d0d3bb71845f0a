import type { RoleSpec } from "../plan/plan.ts";

export interface Role extends RoleSpec {
  /** A step with this role may have only the four read tools. */
  readOnly?: boolean;
  /** Absent for a built-in role. */
  file?: string;
}

/** What a workflow may name beyond itself. Asked only when it does. */
export interface Library {
  /** `unreadable` says why a file that exists gave no text. */
  workflow(name: string): { file: string; text: string; unreadable?: string } | undefined;
  role(name: string): Role | { broken: string } | undefined;
  /** The file that a `file` line names, for the workflow in the file `from`. `error` completes "cannot be used: …". */
  promptFile?(path: string, from: string): { file: string; text: string } | { error: string };
  workflowNames(): string[];
  roleNames(): string[];
}

export const EMPTY_LIBRARY: Library = {
  workflow: () => undefined,
  role: () => undefined,
  workflowNames: () => [],
  roleNames: () => [],
};
