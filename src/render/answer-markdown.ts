// A run's status and report as Markdown, to paste into a pull request or an issue.

import type { RunRecord } from "../../runtime/contracts/record.ts";
import { statusLines } from "./answer.ts";
import { dropsOf } from "./drops.ts";
import { inertMarkdown } from "./inert-markdown.ts";
import { escapeMarkdown, fenced } from "./markdown.ts";
import { safeJson } from "./terminal.ts";

/** A report that is text is Markdown already. Any other goes in a block of JSON. */
export function renderMarkdown(record: RunRecord): string {
  const { report } = record;
  const [status = "", ...facts] = statusLines(record, dropsOf(record).length).map(escapeMarkdown);
  const body = typeof report === "string" ? inertMarkdown(report) : report !== null && fenced(safeJson(report), "json");
  return [[`**${status}**`, ...facts].join(" · "), body].filter(Boolean).join("\n\n");
}
