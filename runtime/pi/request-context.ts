// Corrections to what Pi is about to send for a child. None changes the saved transcript.
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import type { JsonSchema } from "../../ir/plan/plan.ts";
import type { Message } from "./host.ts";
import { keepOptional } from "./schemas/optional.ts";
import { SUBMIT, submitParameters } from "./submit.ts";
import { messagesIn } from "./transcript.ts";

export function shapeRequests({ agent, sessionManager }: AgentSession, schema: JsonSchema | undefined): void {
  const { transformContext, onPayload } = agent;
  agent.onPayload = (payload, model) => {
    keepOptional(payload, SUBMIT);
    return onPayload?.(payload, model);
  };
  agent.transformContext = async (given, signal) => {
    const summary = given.findIndex(({ role }) => role === "compactionSummary");
    const whole = summary < 0 ? given : withAssignment(given, summary, messagesIn(sessionManager.getBranch()));
    const messages = schema === undefined ? whole : whole.map((message) => withResultSchema(message, schema));
    return (await transformContext?.(messages, signal)) ?? messages;
  };
}

/** Compaction summarises the oldest messages first, and the oldest is the assignment, with all of its inputs. */
function withAssignment(messages: Message[], summary: number, transcript: Message[]): Message[] {
  const assignment = transcript.find(({ role }) => role === "user");
  const isKept = messages.some(({ role, timestamp }) => role === "user" && timestamp === assignment?.timestamp);
  return !assignment || isKept ? messages : messages.toSpliced(summary, 0, assignment);
}

/** Pi would validate submissions by rules of its own, so it knows the tool without its parameters. */
function withResultSchema(message: Message, schema: JsonSchema): Message {
  if (message.role !== "system" || !message.toolsAdded) return message;
  const parameters = submitParameters(schema);
  return {
    ...message,
    toolsAdded: message.toolsAdded.map((tool) => (tool.name === SUBMIT ? { ...tool, parameters } : tool)),
  };
}
