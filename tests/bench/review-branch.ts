// The branch on which the benchmarks run `review`, and the scripted agents that review it.
import { execFileSync } from "node:child_process";
import { call } from "../support/model-server.ts";
import { range } from "./figures.ts";

/** Seven files have two defects each, however the files are grouped, and the voters confirm them all. */
export function reviewing(readsFirst: boolean) {
  const words = "The list may be empty when the caller has filtered it. ".repeat(3);
  const finding = (file, line) => ({
    severity: "major",
    file,
    line,
    title: `A defect on line ${line}`,
    scenario: words,
    evidence: words,
    fix: words,
  });
  return ({ prompt, turn, schema }) => {
    const files = [...new Set(prompt.match(/src\/\d+\.js/g))];
    if (readsFirst && turn === 1) return call("read", { path: files[0] });
    if (!schema.properties.findings) return { submit: { reason: "Traced it.", verdict: "confirmed" } };
    const faulty = files.filter((file) => /\d+/.exec(file)[0] % 6 === 1);
    return { submit: { findings: faulty.flatMap((file) => [finding(file, 10), finding(file, 50)]) } };
  };
}

/** A repository whose branch changes two places in each of 40 files. */
export function makeProject(scratch) {
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=A", "-c", "user.email=a@example.invalid", ...args], {
      ...scratch,
      stdio: "pipe",
    });
  const commit = (change) => {
    for (const file of range(40)) {
      const lines = range(80).map(
        (line) => `export const value${line} = compute(${file}, ${[10, 50].includes(line) ? change : line});\n`,
      );
      scratch.write(`project/src/${file}.js`, lines.join(""));
    }
    git("add", "--all");
    git("commit", "--message", `Use ${change}`);
  };
  git("init", "--initial-branch=main");
  commit("first");
  git("switch", "--create", "topic");
  commit("second");
  return git;
}
