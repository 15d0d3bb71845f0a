import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";

export const range = (size) => Array.from({ length: size }, (_, index) => index);
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const ms = (time) => `${time < 100 ? time.toFixed(1) : Math.round(time).toLocaleString("en")} ms`;

export function bytesBelow(folder) {
  if (!existsSync(folder)) return 0;
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.reduce((sum, { parentPath, name }) => sum + statSync(join(parentPath, name)).size, 0);
}
