// Draws a report. One that is text is Markdown, which models wrote parts of.

import { Marked } from "marked";
import type { Json } from "../../../../ir/common/json.ts";
import { LONGEST_MARKDOWN } from "../../markdown.ts";
import { block } from "./blocks.ts";
import { html, Markup, printable } from "./markup.ts";

const asWritten = ({ raw }: { raw: string }) => html`${raw}`.source;

/** Tags stay text. So do links and images, whose addresses could carry what a model has read to someone else. */
const markdown = new Marked({
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: { html: asWritten, link: asWritten, image: asWritten },
});

export function reportOf(report: Json): Markup {
  if (typeof report !== "string" || report.length > LONGEST_MARKDOWN) return block(report);
  try {
    // The parser decodes entities such as `&#x202E;`, so its output needs cleaning too.
    const drawn = printable(markdown.parse(printable(report), { async: false }));
    return html`<div class="markdown">${new Markup(drawn)}</div>`;
  } catch {
    // Quotes or lists that are nested thousands deep overflow the parser's stack.
    return block(report);
  }
}
