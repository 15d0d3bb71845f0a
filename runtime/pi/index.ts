export type { LiveExtensions } from "./extensions/live.ts";
export { beforeShutdown, parentExtensions } from "./extensions/parent-session.ts";
export { checkPiVersion, type PiHost } from "./host.ts";
export { childrenOfParent, type ParentOptions } from "./parent.ts";
export type { ChildSettings } from "./shared.ts";
export { type StandaloneOptions, standaloneChildren } from "./standalone.ts";
export { readTranscript } from "./transcript.ts";
