import { join } from "node:path";
import { READ_TOOLS } from "../../grammar/vocabulary.ts";
import { filesIn } from "./files.ts";
import { type RoleOrFault, readRole } from "./role-file.ts";

const BUILT_IN = new Map([
  [
    "explore",
    "You investigate a codebase and change nothing. Search broadly, then read the code that matters before you " +
      "conclude anything. Back each claim with a file and line. Say what you looked for and did not find, and keep " +
      "what you read apart from what you infer.",
  ],
  [
    "plan",
    "You design a change and do not make it. Read the code that it touches first, with its callers and tests. Give " +
      "ordered steps that name the files and functions involved and follow the conventions that you found. Say how " +
      "the result will be verified, what could go wrong, and which questions remain open.",
  ],
]);

/** The roles under each root (Pi's agent folder, a project's `.pi`), by name. Later ones replace earlier ones. */
export function discoverRoles(roots: string[]): Map<string, RoleOrFault> {
  const roles = new Map<string, RoleOrFault>();
  for (const [name, instructions] of BUILT_IN) roles.set(name, { name, instructions, readOnly: true });
  for (const root of roots) {
    const [sharedFolder, ownFolder] = roleFolders(root);
    // `agents/` is shared with other extensions, whose own `explore` and `plan` often have a shell.
    const shared = rolesIn(sharedFolder).filter((role) => !BUILT_IN.has(role.name));
    const own = rolesIn(ownFolder).map((role) => (BUILT_IN.has(role.name) ? sealed(role) : role));
    for (const role of [...shared, ...own]) roles.set(role.name, role);
  }
  return roles;
}

export function roleFolders(root: string): [shared: string, own: string] {
  return [join(root, "agents"), join(root, "ultra", "agents")];
}

function rolesIn(folder: string): RoleOrFault[] {
  return filesIn(folder, ".md")
    .filter((file) => !file.endsWith(".chain.md"))
    .map(readRole);
}

function sealed(role: RoleOrFault): RoleOrFault {
  if ("broken" in role) return role;
  const extra = role.tools?.find((tool) => !READ_TOOLS.includes(tool));
  if (extra === undefined) return { ...role, readOnly: true };
  return { name: role.name, broken: `${role.file}: the role ${role.name} only reads, so it cannot have ${extra}` };
}
