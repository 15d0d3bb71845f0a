// Checks that no inserted value can choose the program of a command, or become a part of its script.

import { type StringNode, stringsOf } from "../../grammar/tree.ts";
import type { Check, Use } from "../analysis/model.ts";
import type { Template } from "../plan/plan.ts";

interface Interpreter {
  name: RegExp;
  /** The option that makes an argument the script. */
  script: RegExp;
  /** Options whose value is the next argument. */
  valued?: RegExp;
  /** Where the script is: the first argument that is no option, the option's own value, or all that follows. */
  place: "operand" | "value" | "rest";
}

const INTERPRETERS: Interpreter[] = [
  {
    name: /^(ba|z|da|k|a|fi|t?c|mk)?sh$/,
    script: /^(-[A-Za-z]*c[A-Za-z]*|--command)$/,
    valued: /^([-+][A-Za-z]*[oO]|--rcfile)$/,
    place: "operand",
  },
  { name: /^(pwsh|powershell)$/, script: /^-c(ommand)?$/i, valued: /^-(executionpolicy|ep)$/i, place: "rest" },
  { name: /^cmd$/, script: /^\/[ck]$/i, place: "rest" },
  {
    name: /^(node|nodejs|bun|tsx|deno)$/,
    script: /^(-(e|p|pe)$|--(eval|print)(=|$)|eval$)/,
    valued: /^(-r|--require|--import|--input-type)$/,
    place: "value",
  },
  { name: /^(python|pypy)[\d.]*$/, script: /^-[BEIOSbdqsuv]*c/, valued: /^-[WX]$/, place: "value" },
  {
    name: /^(perl|ruby|lua|luajit|rscript|osascript|julia)[\d.]*$/,
    script: /^-[0-9alnpw]*[eE]/,
    valued: /^-[Ir]$/,
    place: "value",
  },
  { name: /^php[\d.]*$/, script: /^-r/, valued: /^-d$/, place: "value" },
];

/** Programs that run another, which is named among their arguments. */
const LAUNCHERS =
  /^(env|sudo|doas|nice|nohup|time|timeout|xargs|stdbuf|setsid|flock|busybox|npx|pnpm|yarn|uv|poetry|docker|podman|find)$/;

export const checkCommands: Check = ({ phases }, reporter) => {
  for (const { lowered, stepKeys, uses } of phases) {
    if (lowered.step.form !== "command" || lowered.step.shell) continue;
    const nodes = stringsOf(stepKeys.get("command"));
    const usesByNode = Map.groupBy<StringNode | undefined, Use>(uses, ({ node }) => node);
    const referenceIn = (index: number) => usesByNode.get(nodes[index])?.find(({ valid }) => valid)?.syntax;
    const program = referenceIn(0);
    if (program) {
      reporter.report("program-injection", program, "a reference cannot name the program", {
        help: "write the program out, so that what the workflow runs is known; to choose among several, give each a phase with a `when`",
      });
    }
    if (nodes[0] && /^[\w.-]+ /.test(nodes[0].value) && !program) {
      reporter.report("command-line", nodes[0], "this whole entry is taken as the program's name", {
        help: "there is no shell to split it, so give each argument as an entry of its own, or use `shell`",
      });
    }
    const piped = readsScriptFromInput(lowered.step.command)
      ? uses.find(({ key, valid }) => key === "stdin" && valid)
      : undefined;
    const script = scriptsOf(lowered.step.command).map(referenceIn).find(Boolean) ?? piped?.syntax;
    if (script) {
      reporter.report("script-injection", script, "a value that is inserted into a script would be run as code", {
        help: 'pass it after the script, as an argument: `["sh", "-c", "wc -l \\"$1\\"", "sh", "{item}"]`',
      });
    }
  }
};

/** An interpreter that is given no script runs its standard input. */
function readsScriptFromInput([first, ...rest]: Template[]): boolean {
  const program = first?.[0];
  const isInterpreter =
    typeof program === "string" && INTERPRETERS.some(({ name }) => name.test(program.replace(/^.*\//, "")));
  return (
    isInterpreter && (rest.length === 0 || rest[0]?.[0] === "-" || (rest[0]?.[0] === "-s" && program.endsWith("sh")))
  );
}

/** The indices of the arguments that an interpreter would run. */
function scriptsOf(command: Template[]): number[] {
  // An inserted value is marked by a character that no option holds.
  const words = command.map((template) => template.map((part) => (typeof part === "string" ? part : "\0")).join(""));
  const programs = words.map((word) =>
    word
      .replace(/^.*[/\\]/s, "")
      .replace(/\.exe$/i, "")
      .toLowerCase(),
  );
  const candidates = LAUNCHERS.test(programs[0] ?? "") ? programs : programs.slice(0, 1);
  for (const [index, program] of candidates.entries()) {
    const interpreter = INTERPRETERS.find(({ name }) => name.test(program));
    if (interpreter) return scriptsAfter(index, words, interpreter);
  }
  return [];
}

function scriptsAfter(program: number, words: string[], { script, valued, place }: Interpreter): number[] {
  const options: number[] = [];
  let operand = program + 1;
  for (; operand < words.length; operand++) {
    const word = words[operand] ?? "";
    const option = script.exec(word)?.[0];
    if (option !== undefined) options.push(operand);
    else if (!(place === "rest" ? /^[-/]/ : /^[-+]/).test(word) || (word === "--" && place === "value")) break;
    if (valued?.test(word) || (place === "value" && option === word)) operand++;
  }
  const [first] = options;
  if (first === undefined) return [];
  if (place === "value")
    return options.map((index) => (script.exec(words[index] ?? "")?.[0] === words[index] ? index + 1 : index));
  return place === "operand" ? [operand] : [...words.keys()].slice(first + 1);
}
