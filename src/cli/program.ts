// The commands and their options. Each command's code is in commands/.
import { Command, InvalidArgumentError, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { type LimitOptions, parseLimit, SETTING_RULES } from "../project/settings.ts";
import { sanitize } from "../render/terminal.ts";
import type { Exit } from "./shared/output.ts";

const WORKFLOW = "a saved workflow's name, or a file";
const RUN = "a run's id, the beginning of one, or last";
const ANSWER = "answer a question with yes, no, JSON, text or @FILE (repeatable)";
const APPROVE = "trust this project's workflows, roles, settings and extensions, this once";

/** Makes a command's action, which sets the exit code. Its module is loaded only if it is the command asked for. */
function lazy<Args extends unknown[]>(load: () => Promise<{ default: (...args: Args) => Exit | Promise<Exit> }>) {
  return async (...args: Args) => {
    process.exitCode = await (await load()).default(...args);
  };
}

export function createProgram(name: "ultra" | "ultra-lint"): Command {
  const program = new Command(name)
    .version(manifest.version)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(sanitize(text)) });
  if (name === "ultra-lint") return defineCheck(withTransport(program));
  program.description("Check, plan and run multi-agent workflows on Pi.");
  defineCheck(program.command("check"));
  defineCompiling(program);
  defineRunning(program);
  defineHistory(program);
  defineAuthoring(program);
  return program;
}

function defineCheck(command: Command): Command {
  return command
    .description("find the mistakes in workflows, without spending anything")
    .argument("[targets...]", "files, folders, saved names, or - for standard input (default: all saved workflows)")
    .addOption(format("pretty", "json", "sarif", "github"))
    .option("--fix", "apply each fix that is the only one for its mistake")
    .option("--strict", "fail on warnings too")
    .option("--resolve", "also ask Pi whether the models, credentials and tools exist")
    .option("--approve", `with --resolve, ${APPROVE}`)
    .option("--stdin-filename <name>", "what to call standard input in the output")
    .action(lazy(() => import("./commands/check.ts")));
}

function defineCompiling(program: Command): void {
  program
    .command("compile")
    .description("print a workflow's typed plan as JSON")
    .argument("<workflow>", WORKFLOW)
    .option("--approve", APPROVE)
    .action(lazy(() => import("./commands/compile.ts")));
  program
    .command("test")
    .description("run workflows on the answers in *.ultra-test.json files, with no model or command")
    .argument("[targets...]", "files or folders (default: the working directory)")
    .action(lazy(() => import("./commands/test.ts")));
  withArguments(program.command("plan"))
    .description("show what a workflow would run")
    .addOption(format("tree", "json", "mermaid", "html"))
    .option("--sequential", "show it with no overlap between phases")
    .option("--approve", APPROVE)
    .action(lazy(() => import("./commands/plan.ts")));
}

function defineRunning(program: Command): void {
  withLimits(withArguments(program.command("run")))
    .description("run a workflow")
    .option("--dry-run", "use no model, run no command and write nothing: make the results up from the schemas")
    .option("--fail <phase[:index]>", "in a dry run, drop that phase's work, or one item of it (repeatable)", repeated)
    .action(lazy(() => import("./commands/run.ts")));
  program.command("detached", { hidden: true }).action(lazy(() => import("./commands/detached.ts")));
  withLimits(program.command("resume"))
    .description("continue a run that did not complete, reusing its finished work")
    .argument("<run>", RUN)
    .option("--workflow <file>", "continue with an edited workflow")
    .option("--explain", "only say what would be reused or run, and why")
    .option("--redo <phase>", "let a phase that may write run again (repeatable)", repeated)
    .option("--force", "reuse work whose files or model have changed since")
    .option("--refresh", "run that work again, if it only read")
    .option("--answer <id=value>", ANSWER, repeated)
    .action(lazy(() => import("./commands/resume.ts")));
  program
    .command("watch")
    .description("follow a run that is going on, wherever it was started, and steer or answer it")
    .argument("<run>", RUN)
    .addOption(
      new Option("--web", "serve its page on this machine, live and read-only").conflicts([
        "steer",
        "abort",
        "answer",
        "json",
      ]),
    )
    .option("--steer <id=text>", "only tell an agent something (repeatable)", repeated)
    .option("--abort <id>", "only stop an agent or a command, which drops its item (repeatable)", repeated)
    .option("--answer <id=value>", `only ${ANSWER}`, repeated)
    .option("--json", "print the outcome as JSON")
    .action(lazy(() => import("./commands/watch.ts")));
  program
    .command("cancel")
    .description("stop a run that is going on; it can be resumed")
    .argument("<run>", RUN)
    .option("--json", "print the outcome as JSON")
    .action(lazy(() => import("./commands/cancel.ts")));
}

function defineHistory(program: Command): void {
  program
    .command("runs")
    .description("list this project's runs, newest first")
    .option("--json", "print JSON")
    .action(lazy(() => import("./commands/runs.ts")));
  program
    .command("show")
    .description("print a run, or the value of one reference in it")
    .argument("<run>", RUN)
    .argument("[reference]", "such as 'review.results[].findings[] | count'")
    .addOption(format("text", "json", "html", "markdown", "test"))
    .addOption(new Option("--json", "the same as --format json").implies({ format: "json" }))
    .action(lazy(() => import("./commands/show.ts")));
}

function defineAuthoring(program: Command): void {
  program
    .command("list")
    .description("list the saved workflows, broken ones too")
    .option("--json", "print JSON")
    .option("--approve", APPROVE)
    .action(lazy(() => import("./commands/list.ts")));
  program
    .command("new")
    .description("start a workflow")
    .argument("<name>", "its name, to save it in this project, or a path that ends in .json")
    .option("--global", "save it for all projects")
    .option("--from <workflow>", "begin with a copy of this workflow")
    .action(lazy(() => import("./commands/new.ts")));
  program
    .command("explain")
    .description("explain a diagnostic, or list them all")
    .argument("[code]", "such as unknown-field")
    .action(lazy(() => import("./commands/explain.ts")));
  program
    .command("schema")
    .description("print the JSON Schema of a workflow")
    .action(lazy(() => import("./commands/schema.ts")));
  withTransport(program.command("lsp"))
    .description("run the language server")
    .action(lazy(() => import("./commands/lsp.ts")));
}

/** What editors pass to any language server. The protocol library reads the process id itself. */
function withTransport(command: Command): Command {
  return command
    .option("--stdio", "serve an editor on standard input and output")
    .addOption(new Option("--clientProcessId <pid>").hideHelp());
}

function withArguments(command: Command): Command {
  return command
    .argument("<workflow>", WORKFLOW)
    .argument("[words...]", "the first parameter's value, or NAME=VALUE")
    .option("--arg <name=value>", "one argument; repeat a name for a list", repeated)
    .option("--args <json>", "all arguments as a JSON object, or @FILE to read one");
}

function withLimits(command: Command): Command {
  return command
    .option("--json", "print the outcome as JSON")
    .addOption(
      new Option("--detach", "print the run's id and return, while it goes on").conflicts(["dryRun", "explain"]),
    )
    .option("--concurrency <n>", "the most agents and commands at once, or auto", limit("concurrency"))
    .option("--max-agents <n>", "pause after this many agents", limit("maxAgents"))
    .option("--max-cost <usd>", "pause once this much is spent", limit("maxCost"))
    .option("--max-wait <time>", "pause when a provider asks for a longer wait, such as 10m", limit("maxWait"))
    .option("--sequential", "let no phases overlap")
    .option("--cache", "reuse earlier runs' answers for agents that only read")
    .option("--no-cache", "reuse none, whatever the workflow says")
    .option("--unsandboxed", "run shells and commands without the sandbox that holds them to their write sets")
    .option("--approve", APPROVE);
}

function format(...names: string[]): Option {
  return new Option("--format <format>", "what to print").choices(names).default(names[0]);
}

function repeated(value: string, earlier: string[] = []): string[] {
  earlier.push(value);
  return earlier;
}

function limit(name: keyof LimitOptions): (text: string) => string | number {
  return (text) => {
    const value = parseLimit(name, text);
    if (value === undefined) throw new InvalidArgumentError(`It must be ${SETTING_RULES[name].takes}.`);
    return value;
  };
}
