import { join } from "node:path";
import { READ_TOOLS } from "../../grammar/vocabulary.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import { entriesOf, filesIn, kindOf, realPath } from "./files.ts";
import { type RoleOrFault, readRole } from "./role-file.ts";

/** A link may lead to a whole disk. */
const MOST_FOLDERS = 1000;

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
  return roleFiles(folder).map(readRole);
}

/** At any depth and through links. The deepest come first, so that a role nearer the top replaces one of its name. */
export function roleFiles(top: string): string[] {
  const folders = new Map(kindOf(top) === "folder" ? [[realPath(top), top]] : []);
  for (const folder of folders.values()) {
    for (const name of entriesOf(folder).filter((name) => !name.startsWith(".") && name !== "node_modules")) {
      const path = join(folder, name);
      if (kindOf(path) === "folder" && !folders.has(realPath(path))) folders.set(realPath(path), path);
    }
    if (folders.size > MOST_FOLDERS)
      throw new Refusal(`${top} holds more than ${MOST_FOLDERS} folders, too many to search for roles.`);
  }
  const files = [...folders.values()].reverse().flatMap((folder) => filesIn(folder, ".md"));
  return files.filter((file) => !file.endsWith(".chain.md"));
}

function sealed(role: RoleOrFault): RoleOrFault {
  if ("broken" in role) return role;
  const extra = role.tools?.find((tool) => !READ_TOOLS.includes(tool));
  if (extra === undefined) return { ...role, readOnly: true };
  return { name: role.name, broken: `${role.file}: the role ${role.name} only reads, so it cannot have ${extra}` };
}
