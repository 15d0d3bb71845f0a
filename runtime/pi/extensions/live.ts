// Puts children's tool calls and requests to the one running instance of each extension: the parent's inside Pi, and
// otherwise the run's own. Those instances hear nothing else about a child, so they keep their state.
import { isAbsolute, resolve } from "node:path";
import type * as Pi from "@earendil-works/pi-coding-agent";
import { Refusal } from "../../contracts/job.ts";
import { Questions } from "./questions.ts";
import { catchFrom, currentScope, type Report, runIn, type Scope, type Source } from "./scope.ts";
import { type Handler, viewOf } from "./view.ts";

/** What a handler's `ctx` has from the user's session. The rest, such as `cwd`, `model` and `signal`, is the child's. */
interface Access {
  ui?: boolean;
  /** A guard may keep its mode in the session's entries, or under the session's id. */
  session?: boolean;
}

const GUARD: Access = { ui: true, session: true };
const RELAYED: Record<string, Access | undefined> = {
  tool_call: GUARD,
  tool_result: GUARD,
  message_end: { session: true },
  context: {},
  context_with_system: {},
  before_provider_headers: {},
  before_provider_request: {},
  after_provider_response: {},
};

/** The child or command on whose behalf an extension is called. */
export interface Caller {
  name: string;
  /** Where messages that a handler sends should go. Undefined once the child has ended. */
  runtime?: Pi.ExtensionRuntime;
}

/** One for each set of running extensions, since several runs may share the user's screen. */
const queues = new WeakMap<Pi.ExtensionRuntime, Questions>();
const ignore = () => {};

export class LiveExtensions {
  readonly session: Pi.AgentSession;
  readonly extensions: Pi.Extension[];
  readonly runtime: Pi.ExtensionRuntime;
  readonly report: Report;
  readonly #runner: Pi.ExtensionRunner;
  readonly #questions: Questions;
  #isReleased = false;
  #stopCatching?: () => void;

  constructor(session: Pi.AgentSession, report: Report) {
    const { extensions, runtime } = session.resourceLoader.getExtensions();
    this.session = session;
    this.extensions = extensions;
    this.runtime = runtime;
    this.report = report;
    this.#runner = session.extensionRunner;
    if (String(extensions.map(({ path }) => path)) !== String(this.#runner.getExtensionPaths())) {
      throw new Refusal("Ultra cannot reach the extensions of this session, so it cannot obey them.");
    }
    if (!queues.has(runtime)) routeActions(runtime);
    this.#questions = queues.get(runtime) ?? new Questions(this.#runner.createContext().mode);
    queues.set(runtime, this.#questions);
  }

  /** The extension as a child has it: its relayed handlers, and its replacements for these built-in tools. */
  relay(extension: Pi.Extension, caller: Caller, builtInTools: string[]): Pi.Extension {
    const { path, handlers, tools } = extension;
    const handlersOf = (event: string) => {
      const access = RELAYED[event];
      return access && handlers.get(event)?.map((handler) => this.#relayed(handler, access, path, caller));
    };
    const replaced = builtInTools.flatMap((name) => {
      const tool = tools.get(name);
      return tool ? [[name, { ...tool, definition: this.#lent(tool.definition, path, caller) }] as const] : [];
    });
    return viewOf(extension, handlersOf, new Map(replaced));
  }

  /** Puts a call that no child makes to every guard, and gives the first verdict that blocks it. */
  async judge(event: Pi.ToolCallEvent, cwd: string, signal: AbortSignal): Promise<Pi.ToolCallEventResult | undefined> {
    const ctx = Object.defineProperties(this.#runner.createContext(), {
      cwd: { value: cwd },
      signal: { value: signal },
    });
    const caller = { name: "a command", runtime: this.runtime };
    for (const { path, handlers } of this.extensions) {
      for (const handler of [...(handlers.get("tool_call") ?? [])]) {
        const verdict = await this.#relayed(handler, GUARD, path, caller)(event, ctx);
        if ((verdict as Pi.ToolCallEventResult | undefined)?.block) return verdict as Pi.ToolCallEventResult;
      }
    }
    return undefined;
  }

  /** Until `release`, no error from these extensions' files ends the process. */
  catchErrors(sources: Source[]): void {
    this.#stopCatching = catchFrom(sources, this.report);
  }

  /** From now on, what a handler left running acts on the user's session again. */
  release(): void {
    this.#isReleased = true;
    this.#stopCatching?.();
  }

  #relayed(handler: Handler, access: Access, path: string, caller: Caller): Handler {
    return async (...args) => {
      const [event, ctx] = args as [Pi.ExtensionEvent, Pi.ExtensionContext];
      if (event.type === "message_end" && !isRewritable(event)) return undefined;
      const call = () => runIn(this.#scope(path, caller), () => handler(event, this.#context(ctx, access, caller)));
      if (event.type !== "tool_call") return call();
      const { signal } = ctx;
      return this.#questions.whenAnswered(() => (signal?.aborted ? { block: true, reason: "Aborted" } : call()));
    };
  }

  /** A replacement for a built-in tool may be a guard or a sandbox, so it too runs with the session's state. */
  #lent(tool: Pi.ToolDefinition, path: string, caller: Caller): Pi.ToolDefinition {
    return {
      ...tool,
      execute: (id, input, signal, onUpdate, ctx) => {
        const placed = ctx.cwd === this.#runner.createContext().cwd ? input : placedIn(ctx.cwd, tool.name, input);
        const context = this.#context(ctx, { ui: true }, caller);
        return runIn(this.#scope(path, caller), () => tool.execute(id, placed, signal, onUpdate, context));
      },
    };
  }

  #scope(path: string, caller: Caller): Scope {
    const actions = (): Partial<Pi.ExtensionActions> | undefined => {
      if (this.#isReleased || caller.runtime === this.runtime) return undefined;
      const { sendMessage = ignore, sendUserMessage = ignore } = caller.runtime ?? {};
      return { sendMessage, sendUserMessage, setModel: async () => false, setThinkingLevel: ignore };
    };
    return { path, report: this.report, actions };
  }

  /** An extension may keep a `ctx` and use it later. Pi's would throw once the child has ended; this one does not. */
  #context<Context extends Pi.ExtensionContext>(own: Context, access: Access, caller: Caller): Context {
    const live = this.#runner.createContext();
    // Reading these throws if the user's session is gone, which blocks a tool call.
    const { ui, hasUI, mode } = access.ui ? live : own;
    const { signal } = own;
    let queued: Pi.ExtensionUIContext | undefined;
    const get = (_: Context, key: string | symbol) => {
      if (key === "ui" && hasUI) queued ??= this.#questions.queued(ui, caller.name, signal);
      if (key === "ui") return queued ?? ui;
      if (key === "hasUI") return hasUI;
      if (key === "mode") return mode;
      const isLive = key === "sessionManager" ? access.session || !caller.runtime : !caller.runtime && key in live;
      return Reflect.get(isLive ? live : own, key);
    };
    return new Proxy(own, { get });
  }
}

/** Redactors rewrite tool results here, and providers their errors. A finished answer would set off a notifier. */
function isRewritable({ message }: Pi.MessageEndEvent): boolean {
  return message.role === "toolResult" || (message.role === "assistant" && message.stopReason === "error");
}

/** A replacement may have noted the project's folder when it started, and would then miss a child's worktree. */
function placedIn(cwd: string, tool: string, input: unknown): unknown {
  const { path = "." } = input as { path?: unknown };
  if (tool === "bash" || tool === "powershell" || typeof path !== "string") return input;
  return isAbsolute(path) || /^(~|file:)/.test(path) ? input : { ...(input as object), path: resolve(cwd, path) };
}

/** `pi` belongs to the user's session, where a message about a child would start a turn that nobody asked for. */
function routeActions(runtime: Pi.ExtensionRuntime): void {
  for (const name of ["sendMessage", "sendUserMessage", "setModel", "setThinkingLevel"] as const) {
    const original = runtime[name];
    const routed = (...args: unknown[]) => {
      const action = currentScope()?.actions?.()?.[name] ?? original;
      return runIn(undefined, () => Reflect.apply(action, undefined, args));
    };
    Object.assign(runtime, { [name]: routed });
  }
}
