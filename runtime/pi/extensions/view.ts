// Builds the `Extension` objects through which a child's session reaches handlers that live elsewhere.
import type { Extension } from "@earendil-works/pi-coding-agent";

export type Handler = NonNullable<ReturnType<Extension["handlers"]["get"]>>[number];

/** Looks handlers up at each event, since an extension may add and remove them at any time. */
class Handlers extends Map<string, Handler[]> {
  override get: (event: string) => Handler[] | undefined;

  constructor(find: Handlers["get"]) {
    super();
    this.get = find;
  }
}

const NOTHING = new Map<never, never>();

export function viewOf(
  { path, resolvedPath, sourceInfo }: Pick<Extension, "path" | "resolvedPath" | "sourceInfo">,
  handlersOf: Handlers["get"],
  tools: Extension["tools"] = NOTHING,
): Extension {
  const unused = { commands: NOTHING, flags: NOTHING, shortcuts: NOTHING, messageRenderers: NOTHING };
  return { path, resolvedPath, sourceInfo, handlers: new Handlers(handlersOf), tools, ...unused };
}
