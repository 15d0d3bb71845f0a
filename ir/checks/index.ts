import type { Check } from "../analysis/model.ts";
import { checkAmbiguousBraces, checkBracesAsText } from "./ambiguous-braces.ts";
import { checkCallArguments } from "./call-arguments.ts";
import { checkCommands } from "./commands.ts";
import { checkDrafts } from "./drafts.ts";
import { checkExitCodes, checkUnreadExitCodes } from "./exit-codes.ts";
import { checkIsolation } from "./isolation.ts";
import { checkItemLimit } from "./item-limit.ts";
import { checkModels } from "./models.ts";
import { checkOtherwise } from "./otherwise.ts";
import { checkPatches } from "./patches.ts";
import { checkRecoveries } from "./recoveries.ts";
import { checkReferenceSyntax } from "./reference-syntax.ts";
import { checkScripts } from "./scripts.ts";
import { checkTextConditions } from "./text-conditions.ts";
import { checkTools } from "./tools.ts";
import { checkUnreadFailures } from "./unread-failures.ts";
import { checkUnusedItems, checkUnusedParameters, checkUnusedPhases, checkUnusedSchemas } from "./unused.ts";
import { checkVotes } from "./votes.ts";
import { checkWriteSets } from "./write-sets.ts";

/** Each reads only the model, so their order does not change what they find. */
export const CHECKS: Check[] = [
  checkItemLimit,
  checkTools,
  checkModels,
  checkReferenceSyntax,
  checkAmbiguousBraces,
  checkBracesAsText,
  checkOtherwise,
  checkCallArguments,
  checkVotes,
  checkTextConditions,
  checkExitCodes,
  checkUnreadExitCodes,
  checkUnreadFailures,
  checkRecoveries,
  checkIsolation,
  checkWriteSets,
  checkCommands,
  checkScripts,
  checkPatches,
  checkDrafts,
  checkUnusedSchemas,
  checkUnusedParameters,
  checkUnusedPhases,
  checkUnusedItems,
];
