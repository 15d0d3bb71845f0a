// Draws tool calls, reports and notes in Pi's conversation.
import type { EntryRenderer, MessageRenderer, Theme, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import { isJsonObject } from "../../ir/common/json.ts";
import { renderProgress } from "../render/progress.ts";
import { headerLines } from "../render/progress-rows.ts";
import { draw, label, type Span } from "../render/progress-text.ts";
import { sanitize } from "../render/terminal.ts";
import { wrap } from "../render/wrap.ts";
import { paintOf } from "./shared/drawing.ts";
import type { Details, Note } from "./shared/output.ts";
import type { Host } from "./shared/session.ts";
import type { TOOL } from "./tool-definition.ts";

const COMPACT_HEIGHT = 14;
const EXPANDED_HEIGHT = 200;
const PREVIEW_LINES = 10;
/** What Pi's editor and footer take, below a card that must stay on the screen while it changes. */
const ROWS_BELOW = 10;

/** Pi renders the whole conversation for each frame, so lines are kept until the width or the theme changes. */
function cached(lines: (width: number) => string[]): Component {
  let last: { width: number; lines: string[] } | undefined;
  return {
    render(width) {
      if (last?.width !== width) last = { width, lines: lines(width) };
      return last.lines;
    },
    invalidate() {
      last = undefined;
    },
  };
}

function textOf(content: string | { type: string; text?: string }[]): string {
  return typeof content === "string" ? content : content.map(({ text }) => text ?? "").join("\n");
}

interface Card extends Details {
  answer: string;
  expanded: boolean;
  /** Says how to see the rest. Without it the whole answer is shown. */
  hint?: string;
}

function runCard(host: Host, theme: Theme, { view, markdown, answer, expanded, hint }: Card): Component {
  const paint = paintOf(theme);
  const most = expanded ? EXPANDED_HEIGHT : COMPACT_HEIGHT;

  const plainLines = (text: string, width: number) =>
    wrap(host, text, width).map((line) => theme.fg("toolOutput", line));

  /** The answer from that offset on. */
  function linesFrom(from: number, width: number): string[] {
    if (!markdown) return plainLines(answer.slice(from), width);
    const report = new host.tui.Markdown(
      sanitize(answer.slice(markdown.start, markdown.end)),
      0,
      0,
      host.agent.getMarkdownTheme(),
    );
    const after = answer.slice(markdown.end + 1);
    return [
      ...plainLines(answer.slice(from, markdown.start - 1), width),
      ...report.render(width),
      ...(after ? plainLines(after, width) : []),
    ];
  }

  function passage(from: number, width: number): string[] {
    const lines = linesFrom(from, width);
    if (expanded || !hint || lines.length <= PREVIEW_LINES + 1) return lines;
    const more = `${paint("muted", `… ${lines.length - PREVIEW_LINES} more lines,`)} ${hint}`;
    return [...lines.slice(0, PREVIEW_LINES), host.tui.truncateToWidth(more, width)];
  }

  return cached((width) => {
    if (!view) return passage(0, width);
    if (view.status === "running") {
      const height = Math.min(most, Math.max(6, (process.stdout.rows ?? most) - ROWS_BELOW));
      return renderProgress(view, { width, height, expanded, paint });
    }
    // The answer's first paragraph is the status, which the progress lines already give.
    const lines = passage(`${answer}\n\n`.indexOf("\n\n") + 2, width);
    // A long report pushes the status off the screen, and must not be read without it.
    const again = lines.length > COMPACT_HEIGHT ? ["", ...headerLines(view, { width, paint, now: Date.now() })] : [];
    return [...renderProgress(view, { width, height: most, expanded, paint }), "", ...lines, ...again];
  });
}

type Cards = Pick<
  ToolDefinition<typeof TOOL.parameters, Details, { started?: boolean }>,
  "renderCall" | "renderResult"
>;

export function toolCards(host: Host): Cards {
  return {
    renderCall(input: unknown, theme, { state, argsComplete, isPartial }) {
      const { name, resume, spec } = isJsonObject(input) ? input : {};
      const title = label(String(name || resume || (isJsonObject(spec) && spec.name) || ""));
      const note = argsComplete || !isPartial ? "" : "  writing the workflow…";
      const spans: Span[] = [
        ["ultra ", "accent"],
        [title, "bold"],
        [note, "muted"],
      ];
      return {
        render: (width) => (state.started ? [] : [draw(spans, { width, paint: paintOf(theme) })]),
        invalidate() {},
      };
    },
    renderResult({ content, details }, { expanded }, theme, { state, keyHint }) {
      state.started = details?.view !== undefined;
      const hint = keyHint("app.tools.expand", "to expand");
      return runCard(host, theme, { ...details, answer: textOf(content), expanded, hint });
    },
  };
}

export function reportCard(host: Host): MessageRenderer<Details> {
  return ({ content, details }, { expanded, outputPad }, theme) => {
    const box = new host.tui.Box(outputPad, 1, (text) => theme.bg("customMessageBg", text));
    box.addChild(runCard(host, theme, { ...details, answer: textOf(content), expanded }));
    return box;
  };
}

export function noteCard(host: Host): EntryRenderer<Note> {
  return ({ data }, _options, theme) => {
    const colour = data?.level === "error" ? "error" : "text";
    const box = new host.tui.Box(1, 0);
    box.addChild(cached((width) => wrap(host, data?.text ?? "", width).map((line) => theme.fg(colour, line))));
    return box;
  };
}
