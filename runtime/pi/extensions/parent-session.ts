// Reaches the session of the Pi that Ultra runs in, which Pi does not hand to extensions.
import type * as Pi from "@earendil-works/pi-coding-agent";
import { Refusal } from "../../contracts/job.ts";
import { LiveExtensions } from "./live.ts";
import { reportOnce } from "./scope.ts";

/** A context asks its session for `isIdle`, so the session is caught in that one synchronous call. */
function sessionOf(agent: typeof Pi, ctx: Pi.ExtensionContext): Pi.AgentSession {
  const { prototype } = agent.AgentSession;
  const original = Object.getOwnPropertyDescriptor(prototype, "isIdle");
  let session: Pi.AgentSession | undefined;
  if (original?.get && original.configurable) {
    Object.defineProperty(prototype, "isIdle", {
      get(this: Pi.AgentSession) {
        session = this;
        return original.get?.call(this);
      },
    });
    try {
      ctx.isIdle();
    } finally {
      Object.defineProperty(prototype, "isIdle", original);
    }
  }
  if (session) return session;
  throw new Refusal(`Ultra cannot reach the extensions of Pi ${agent.VERSION}, so it cannot obey them. Update Ultra.`);
}

/** Their errors are shown as Pi shows any extension's. */
export function parentExtensions(agent: typeof Pi, ctx: Pi.ExtensionContext): LiveExtensions {
  const session = sessionOf(agent, ctx);
  const runner = session.extensionRunner;
  return new LiveExtensions(
    session,
    reportOnce((error) => runner.emitError(error)),
  );
}

/**
 * Runs `handler` before any extension hears that the session ends, so that no child works on after a guard has
 * switched itself off, or while the project is being committed. Returns the way to take it back.
 */
export function beforeShutdown({ extensions: [first] }: LiveExtensions, handler: () => Promise<void>): () => void {
  const others = () => first?.handlers.get("session_shutdown")?.filter((one) => one !== handler) ?? [];
  first?.handlers.set("session_shutdown", [handler, ...others()]);
  // Pi's own way to unsubscribe looks the list up again, so replacing it is safe.
  return () => void first?.handlers.set("session_shutdown", others());
}
