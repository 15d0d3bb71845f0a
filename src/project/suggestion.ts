import { nearest } from "../../ir/common/suggest.ts";

/** A sentence for someone who typed a name that does not exist: the likely one, or else all of them. */
export function suggestion(typed: string, names: string[], subject: string): string {
  const near = nearest(typed, names);
  return near ? `Did you mean ${near}?` : `${subject} are ${names.join(", ")}.`;
}
