// Finds the type of `last` and `results` for an ordered phase whose result may be built from them.
//
// It begins with no earlier result, types only what the result depends on, and widens the assumed type by what comes
// out, until nothing changes. All the ordered phases of one block are solved together, so that nesting adds passes
// and does not multiply them.

import { UNKNOWN } from "../types/type.ts";
import { widen } from "../types/widen.ts";
import { lowerItems } from "./items.ts";
import type { PhaseSymbol } from "./model.ts";
import type { Outline } from "./outline.ts";
import { lowerResult } from "./results.ts";
import type { Templates } from "./templates.ts";

/** Past this many, a type that still grows becomes unknown, and is checked in the run. */
const MOST_PASSES = 32;

export function inferEarlierResults(outermost: Outline, real: Templates): void {
  for (let pass = 1, again = true; again; pass++) {
    const templates = real.trial();
    let changed = false;
    const assume = (symbol: PhaseSymbol) => {
      const wider = widen(symbol.earlier, symbol.result);
      if (wider === symbol.earlier) return;
      symbol.earlier = pass < MOST_PASSES ? wider : UNKNOWN;
      changed = true;
    };
    const visit = (outline: Outline) => {
      lowerItems(outline, templates);
      outline.inner.forEach(visit);
      if (!outline.computed) return;
      lowerResult(outline, templates);
      if (outline.symbol.ordered) assume(outline.symbol);
    };
    visit(outermost);
    again = changed && templates.scope.trial?.readsEarlier === true;
  }
}
