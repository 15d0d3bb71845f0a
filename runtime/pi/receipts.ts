// Keeps an agent that goes on after a crash from making a tool call's change twice.
import type { SessionEntry, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { canonical, digest, type Json } from "../../ir/common/json.ts";
import type { Fence } from "../contracts/workspace.ts";

/** Names the tool call that made a commit: its id, and a digest of the tool and its arguments. */
export type Receipt = { id: string; call: string };

/**
 * A crash can come between a call's commit and its result in the transcript. The agent then repeats the call, and is
 * given the missing answer instead of making the change twice.
 */
export function madeOnce(
  toolFor: (receipt?: Receipt) => ToolDefinition,
  earlier: Set<Receipt>,
  fence: Fence,
): ToolDefinition {
  const tool = toolFor();
  return {
    ...tool,
    async execute(id, args, signal, onUpdate, context) {
      const call = digest(canonical([tool.name, args as Json]));
      const isLost = (receipt: Receipt) =>
        receipt.call === call && !isAnswered(receipt, context.sessionManager.getBranch());
      const lost = [...earlier].find(isLost);
      if (lost) {
        earlier.delete(lost);
        throw new Error(`${notRepeated(lost)} Check that its work is complete before you call it again.`);
      }
      return toolFor({ id, call })
        .execute(id, args, signal, onUpdate, context)
        .catch((error: Error) => {
          // After a full disk, a resume may yet finish the call's commit, so this must not read as its answer.
          throw fence.conflict.aborted ? new Error(`${error.message} Operation aborted`) : error;
        });
    },
  };
}

const notRepeated = ({ id }: Receipt) =>
  `The same call (${id}) may have already made its changes before you were interrupted, so it was not repeated.`;

function isAnswered(receipt: Receipt, transcript: SessionEntry[]): boolean {
  return transcript.some((entry) => {
    if (entry.type !== "message" || entry.message.role !== "toolResult") return false;
    const { toolCallId, isError, content } = entry.message;
    const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
    // A call that a script makes has the script's id before a slash.
    const isOwn = `${receipt.id}/`.startsWith(`${toolCallId}/`);
    return text.includes(notRepeated(receipt)) || (isOwn && !(isError && text.endsWith("aborted")));
  });
}
