import { UNSAFE } from "../../terminal.ts";

export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

type Content = Markup | string | number | false | undefined | Content[];

/** Every string that is put in stays text, in an element or in a quoted attribute. `false` and `undefined` give nothing. */
export function html(parts: TemplateStringsArray, ...contents: Content[]): Markup {
  return new Markup(parts.reduce((source, part, index) => source + sourceOf(contents[index - 1]) + part));
}

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join("");
  if (content === false || content === undefined) return "";
  return printable(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** The marks that Hebrew and Arabic text needs stay. Overrides, which could disguise a command, do not. */
export function printable(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE, (found) => ("\u200E\u200F\u061C".includes(found) ? found : "\uFFFD"));
}

/** Data for the page's script, which puts it in only as text. */
export function jsonScript(id: string, data: unknown): Markup {
  const json = JSON.stringify(data, (_key, value) => (typeof value === "string" ? printable(value) : value));
  return html`<script type="application/json" id="${id}">${new Markup(json.replaceAll("<", "\\u003c"))}</script>`;
}
