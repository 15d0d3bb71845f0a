// The files of a project's cache: a folder for each assignment, with a file for each sample of its answer.
//
// Files are replaced in one step and begin with a checksum. So runs need no lock, and whatever a crash or a second run
// leaves behind is at worst a miss.

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { digest, type Json } from "../../ir/common/json.ts";
import type { ThinkingLevel } from "../../ir/plan/plan.ts";
import type { ToolRead } from "../contracts/children.ts";
import type { Usage } from "../contracts/job.ts";

const CACHE_BYTES = 256 * 2 ** 20;
/** What a small file and its folder really take on most file systems. */
const LEAST_BYTES = 8192;

export interface Sample {
  runId: string;
  result: Json;
  reads: ToolRead[];
  model?: string;
  thinkingLevel?: ThinkingLevel;
  usage?: Usage;
}

/** The cache only saves work, so none of its failures, a full disk included, may stop a run. */
function quietly<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export class CacheStore {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  names(key: string): string[] {
    return quietly(() => fs.readdirSync(join(this.#folder, key)).filter((name) => !name.includes(".")))?.sort() ?? [];
  }

  read(key: string, name: string): Sample | undefined {
    const text = quietly(() => fs.readFileSync(join(this.#folder, key, name), "utf8")) ?? "";
    const body = text.slice(text.indexOf("\n") + 1);
    return text.startsWith(`${digest(key + body)}\n`) ? JSON.parse(body) : undefined;
  }

  write(key: string, name: string, sample: Sample): void {
    const path = join(this.#folder, key, name);
    const draft = `${path}.${randomUUID()}`;
    const body = JSON.stringify(sample);
    quietly(() => {
      fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      fs.writeFileSync(draft, `${digest(key + body)}\n${body}`, { mode: 0o600 });
      fs.renameSync(draft, path);
    });
  }

  /** Notes that a sample was just used, and gives it the name of the agent that used it. */
  touch(key: string, name: string, newName: string): void {
    const [path, newPath] = [name, newName].map((each) => join(this.#folder, key, each)) as [string, string];
    quietly(() => {
      fs.utimesSync(path, new Date(), new Date());
      if (path !== newPath) fs.renameSync(path, newPath);
    });
  }

  /** Deletes the samples that were used longest ago, until the rest fit. */
  prune(limit = CACHE_BYTES): void {
    const entries = quietly(() => fs.readdirSync(this.#folder, { recursive: true, withFileTypes: true })) ?? [];
    const files = entries.flatMap((entry) => {
      const path = join(entry.parentPath, entry.name);
      const stats = entry.isFile() && quietly(() => fs.statSync(path));
      return stats ? { path, usedAt: stats.mtimeMs, bytes: Math.max(stats.size, LEAST_BYTES) } : [];
    });
    let total = 0;
    for (const { path, bytes } of files.sort((a, b) => b.usedAt - a.usedAt)) {
      total += bytes;
      if (total <= limit) continue;
      quietly(() => {
        fs.unlinkSync(path);
        fs.rmdirSync(dirname(path));
      });
    }
  }
}
