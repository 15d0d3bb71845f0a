import type { Savings } from "../../runtime/contracts/record.ts";
import { abbreviated, dollars } from "./progress-text.ts";
import { plural } from "./terminal.ts";

/** One line on what a run did not have to pay for, or none. The amounts are by Pi's prices. */
export function savingsLines(savings: Savings | undefined): string[] {
  if (!savings) return [];
  const { providerCache, votersNotNeeded, cached } = savings;
  const kinds = [
    [
      providerCache.tokens,
      `${abbreviated(providerCache.tokens)} tokens read from the provider's cache`,
      providerCache.cost,
    ],
    [votersNotNeeded.count, `${plural(votersNotNeeded.count, "voter")} not needed`, votersNotNeeded.cost],
    [cached.count, `${plural(cached.count, "answer")} reused from earlier runs`, cached.cost],
  ] as const;
  const parts = kinds.flatMap(([count, text, cost]) =>
    count > 0 ? `${text}${cost > 0 ? ` (${dollars(cost)})` : ""}` : [],
  );
  // Cache writes that nothing read count against the total.
  const total = providerCache.cost + votersNotNeeded.cost + cached.cost;
  return parts.length > 0 ? [`${total > 0 ? `Saved ${dollars(total)}` : "At no saving"}: ${parts.join(", ")}`] : [];
}
