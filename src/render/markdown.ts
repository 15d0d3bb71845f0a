/** Some texts take a Markdown parser far longer than their length suggests, so a longer one is not parsed. */
export const LONGEST_MARKDOWN = 100_000;

/** Text that must not turn into links, images or markup. */
export function escapeMarkdown(text: string): string {
  return text.replace(/[\\`*_[\]<>#~|&]|^[-+=]|(?<=^\d+)[.)]/gm, "\\$&");
}

/** A block of code that no run of backticks in the text can close. */
export function fenced(text: string, language: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}
