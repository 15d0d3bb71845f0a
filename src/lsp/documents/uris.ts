import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { PACKAGE_ROOT } from "../../project/folders.ts";
import { identityOf } from "./project-files.ts";

const WORKFLOW_URI = /(?:\.ultra|\/ultra\/workflows\/[^/.][^/]*)\.json$/i;
const BUNDLED = join(PACKAGE_ROOT, "src", "workflows");

/** Absent for a document that is not a file on this machine. */
export function pathOf(uri: string): string | undefined {
  try {
    return fileURLToPath(uri);
  } catch {
    return undefined;
  }
}

export function isBundled(uri: string): boolean {
  const path = pathOf(uri);
  return path !== undefined && dirname(identityOf(path)) === BUNDLED;
}

export function isWorkflowUri(uri: string): boolean {
  return WORKFLOW_URI.test(uri) || isBundled(uri);
}

export function fileName(uri: string): string {
  return decodeURIComponent(uri.slice(uri.lastIndexOf("/") + 1));
}
