import type { JsonObject } from "./json.ts";
import type { Param } from "./plan.ts";

/** Adds defaults. Each missing, unknown or ill-typed argument gives one sentence in `errors`. */
export declare function bindArguments(params: Param[], given: JsonObject): { args: JsonObject; errors: string[] };
