// `npm start`: three things that Ultra does for a workflow before any model is asked, shown by running it.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { styleText } from "node:util";

const ULTRA = fileURLToPath(new URL("../bin/ultra.cjs", import.meta.url));
const cwd = fileURLToPath(new URL("../examples", import.meta.url));
const careless = readFileSync(`${cwd}/port.ultra.json`, "utf8").replace(/ *"writes".*\n/, "");

/** Runs a command that must exit with `status`, and prints the lines of its output that `shown` matches. */
function show(title, command, { status, shown, input }) {
  const ran = spawnSync(process.execPath, [ULTRA, ...command.split(" ")], { cwd, input, encoding: "utf8" });
  if (ran.status !== status) throw new Error(`ultra ${command} exited with ${ran.status}:\n${ran.stdout}${ran.stderr}`);
  const lines = ran.stdout.split("\n").filter((line) => shown.test(line));
  console.log([styleText("bold", title), `$ ultra ${command}`, ...lines, ""].join("\n"));
}

console.log("examples/port.ultra.json has one agent edit each file. Excerpts follow; no model is asked.\n");
show('1. Without its "writes" line, agents could overwrite each other, so it does not compile.', "check -", {
  status: 1,
  shown: /^error|"tools"|\^|help/,
  input: careless,
});
show("2. With it, you see what would run and what may change.", "plan port.ultra.json a.js b.js c.js", {
  status: 0,
  shown: /^port|runs|writes +\{|after another/,
});
show(
  "3. Work that is lost is named, and is never success.",
  "run port.ultra.json a.js b.js c.js --dry-run --fail edit:1",
  {
    status: 1,
    shown: /^(port|Dropped|-|Ported)/,
  },
);
console.log("Next: docs/tutorial.md takes ten minutes, and docs/workflows.md has eight workflows to run today.");
