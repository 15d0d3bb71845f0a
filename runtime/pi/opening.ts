// Takes the section about Pi's own documentation out of a child's system prompt. Pi has no switch for it, but leaves it
// out after a custom opening, so the sections before it (who the model is, its tools and their rules) become that.
import type { AgentSession, ToolDefinition } from "@earendil-works/pi-coding-agent";

export class Opening {
  text: string | undefined;
  readonly #known: Map<string, string>;
  readonly #key: string;

  /** `known` lets siblings skip the section altogether: Pi searches the disk for its paths each time it writes it. */
  constructor(known: Map<string, string>, tools: string[], customTools: ToolDefinition[]) {
    const described = customTools.map((tool) => [tool.name, tool.promptSnippet, tool.promptGuidelines]);
    this.#known = known;
    this.#key = JSON.stringify([tools, described]);
    this.text = known.get(this.#key);
  }

  /** Call it once the session has all of its tools. Its resource loader must give `text` as the system prompt. */
  applyTo(session: AgentSession): void {
    if (session.resourceLoader.getSystemPrompt()) return;
    const prompt = session.systemPrompt;
    const end = prompt.indexOf("\n\n<docs>\nPi documentation");
    if (end < 0) return;
    this.text = prompt.slice(0, end);
    this.#known.set(this.#key, this.text);
    // This is what makes Pi read the loader again.
    session.setActiveToolsByName(session.getActiveToolNames());
  }
}
