import { type InlayHint, InlayHintKind } from "vscode-languageserver";
import type { Span } from "../../../grammar/tree.ts";
import { type PhaseSymbol, printType, type Type } from "../../../ir/analyse.ts";
import { forecast, type PhaseForecast } from "../../../ir/forecast/index.ts";
import { range } from "../../render/plan/words.ts";
import { oneLine, truncate } from "../../render/terminal.ts";
import { type Snapshot, touches } from "../documents/snapshot.ts";

const WIDEST = 60;

/** The counts hold for any arguments. They need a plan, so a workflow with an error shows only the types. */
export function inlayHints(snapshot: Snapshot, visible: Span): InlayHint[] {
  const { analysis, plan, document } = snapshot;
  const hints: InlayHint[] = [];
  const add = (after: Span | undefined, label: string, kind?: InlayHintKind) => {
    if (!after || !touches(visible, after.end)) return;
    hints.push({ position: document.positionAt(after.end), label, kind, paddingLeft: true });
  };
  const ahead = plan && forecast(plan);
  if (ahead) add(analysis.workflow?.keys.get("name"), range(ahead.agents, "agent"));
  // Inside a block, the counts are for one item or round.
  const forecastOf = ({ parent, index }: PhaseSymbol): PhaseForecast | undefined =>
    (parent ? forecastOf(parent)?.block : ahead)?.phases[index];
  for (const { symbol, keys } of analysis.workflow?.phases ?? []) {
    const agents = forecastOf(symbol)?.agents;
    if (agents && agents.max !== 0) add(symbol.declaration, range(agents, "agent"));
    const item = symbol.item && brief(symbol.item);
    if (item && item !== "unknown") add(keys.get("over"), `item: ${item}`, InlayHintKind.Type);
  }
  return hints;
}

function brief(type: Type): string {
  return truncate(oneLine(printType(type, 1)), WIDEST);
}
