// Turns a child's messages into entries for display, and into the excerpt that a failure carries.
import { readFile } from "node:fs/promises";
import type { AssistantMessage, UserMessage } from "@earendil-works/pi-ai";
import type { FileEntry } from "@earendil-works/pi-coding-agent";
import type { TranscriptEntry } from "../contracts/children.ts";
import type { Message } from "./host.ts";

const TAIL_LENGTH = 2000;
const TAIL_MESSAGES = 100;

/** Reads a saved child session, without Pi. */
export async function readTranscript(sessionFile: string): Promise<TranscriptEntry[]> {
  const lines = (await readFile(sessionFile, "utf8")).split("\n");
  return messagesIn(lines.flatMap(parseLine)).flatMap(entriesOf);
}

function parseLine(line: string): FileEntry[] {
  try {
    return [JSON.parse(line)];
  } catch {
    // A process that was killed leaves a partial line, which Pi skips too.
    return [];
  }
}

/** Every message, also those that compaction or a retry took out of the model's view. */
export function messagesIn(entries: FileEntry[]): Message[] {
  return entries.flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
}

export function entriesOf(message: Message): TranscriptEntry[] {
  if (message.role === "user") return [{ kind: "user", text: textOf(message.content) }];
  if (message.role === "toolResult")
    return [{ kind: message.isError ? "error" : "result", text: textOf(message.content) }];
  if (message.role !== "assistant") return [];
  const entries = message.content.map((part): TranscriptEntry => {
    if (part.type === "toolCall") return { kind: "call", text: `${part.name} ${JSON.stringify(part.arguments)}` };
    if (part.type === "thinking") return { kind: "thinking", text: part.thinking };
    return { kind: "assistant", text: textOf([part]) };
  });
  if (message.errorMessage) entries.push({ kind: "error", text: message.errorMessage });
  return entries.filter(({ text }) => text !== "");
}

/** The end of the conversation, as evidence for a failure. */
export function tailOf(messages: Message[]): string {
  const lines: string[] = [];
  let length = 0;
  for (const line of messages.slice(-TAIL_MESSAGES).flatMap(shareableLines).reverse()) {
    length += line.length + 1;
    if (length > TAIL_LENGTH) break;
    lines.unshift(line);
  }
  return lines.join("\n");
}

/** People share records and pages. What tools returned stays out, and so do arguments and thinking, which may repeat it. */
function shareableLines(message: Message): string[] {
  if (message.role === "toolResult") {
    const size = `${textOf(message.content).length} characters`;
    return [`tool: ${clip(message.toolName, 100)} ${message.isError ? "failed" : "returned"} (${size})`];
  }
  if (message.role !== "user" && message.role !== "assistant") return [];
  // One long message must not push out the others.
  const text = clip(textOf(message.content), TAIL_LENGTH / 2);
  const calls = message.role === "assistant" ? message.content.filter((part) => part.type === "toolCall") : [];
  return [
    ...(text ? [`${message.role}: ${text}`] : []),
    ...calls.map(({ name }) => `tool: ${clip(name, 100)} was called`),
  ];
}

export function textOf(content: UserMessage["content"] | AssistantMessage["content"]): string {
  if (typeof content === "string") return content;
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${detach(text.slice(0, length - 1))}…`;
}

/** Copies a slice, which would otherwise keep its whole source string in memory and could end in half a character. */
function detach(slice: string): string {
  return Buffer.from(slice).toString();
}
