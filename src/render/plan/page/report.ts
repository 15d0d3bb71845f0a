// Draws a report. One that is text is Markdown, which models wrote parts of.
import { Marked } from "marked";
import type { Json } from "../../../../ir/common/json.ts";
import { block } from "./blocks.ts";
import { html, Markup, printable } from "./markup.ts";

/** Some texts take the parser far longer than their length suggests, so a long one stays plain. */
const LONGEST_MARKDOWN = 100_000;

const asWritten = ({ raw }: { raw: string }) => html`${raw}`.source;

/** Tags stay text. So do links and images, whose addresses could carry what a model has read to someone else. */
const markdown = new Marked({
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: { html: asWritten, link: asWritten, image: asWritten },
});

export function reportOf(report: Json): Markup {
  if (typeof report !== "string" || report.length > LONGEST_MARKDOWN) return block(report);
  try {
    return html`<div class="markdown">${new Markup(markdown.parse(printable(report), { async: false }))}</div>`;
  } catch {
    // Quotes or lists that are nested thousands deep overflow the parser's stack.
    return block(report);
  }
}
