// The requests of a second `review`, after one file of the branch was edited or one was added.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../src/index.ts";
import { startModelServer } from "../support/model-server.ts";
import { adoptEnvironment, createScratch } from "../support/pi.ts";
import { range } from "./figures.ts";
import { makeProject, reviewing } from "./review-branch.ts";

const TARGET = 0.15;
const CHANGES = {
  edited: range(10).map((n) => `src/${n * 4 + 1}.js`),
  added: range(10).map((n) => `src/${n * 4}${n + 10}.js`),
};
const percent = (share) => `${Math.round(100 * share)}%`;

export default async function measure() {
  const server = await startModelServer(reviewing(true));
  const scratch = createScratch(server);
  const git = makeProject(scratch);
  git("tag", "reviewed");
  const restore = adoptEnvironment(scratch);
  async function requests() {
    const before = server.requests.length;
    const { status } = await run("review", { cwd: scratch.cwd, agentDir: scratch.agentDir });
    if (status !== "completed") throw new Error(`The run is ${status}.`);
    return server.requests.length - before;
  }
  async function requestsAfter(path, isCommitted) {
    appendFileSync(join(scratch.cwd, path), `export const extra = ${isCommitted};\n`);
    if (isCommitted) git("add", "--all");
    if (isCommitted) git("commit", "--message", "One more change");
    const count = await requests();
    git("reset", "--hard", "reviewed");
    git("clean", "--force");
    return count;
  }
  try {
    const first = await requests();
    const rows = [{ work: "A second `review` with nothing changed", measured: `${await requests()} requests` }];
    for (const [change, paths] of Object.entries(CHANGES)) {
      for (const isCommitted of [false, true]) {
        const shares = [];
        for (const path of paths) shares.push((await requestsAfter(path, isCommitted)) / first);
        const [mean, worst] = [shares.reduce((a, b) => a + b) / shares.length, Math.max(...shares)];
        rows.push({
          work: `After one file is ${change}${isCommitted ? " and committed" : ""}, for ${paths.length} such files`,
          measured: `${percent(mean)} on average, ${percent(worst)} at worst`,
          baseline: `${first} requests in the first`,
          target: percent(TARGET),
          met: worst <= TARGET,
        });
      }
    }
    return rows;
  } finally {
    restore();
    await server.close();
    scratch.remove();
  }
}
