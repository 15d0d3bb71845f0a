import type { Check } from "../analysis/model.ts";
import { checkAmbiguousBraces } from "./ambiguous-braces.ts";
import { checkCallArguments } from "./call-arguments.ts";
import { checkCommands } from "./commands.ts";
import { checkDuplicateKeys } from "./duplicate-keys.ts";
import { checkExitCodes } from "./exit-codes.ts";
import { checkIsolation } from "./isolation.ts";
import { checkItemLimit } from "./item-limit.ts";
import { checkModels } from "./models.ts";
import { checkPhaseIds } from "./phase-ids.ts";
import { checkRecoveries } from "./recoveries.ts";
import { checkReferenceSyntax } from "./reference-syntax.ts";
import { checkTextConditions } from "./text-conditions.ts";
import { checkTools } from "./tools.ts";
import { checkUnreadFailures } from "./unread-failures.ts";
import { checkUnusedItems, checkUnusedParameters, checkUnusedPhases, checkUnusedSchemas } from "./unused.ts";
import { checkVotes } from "./votes.ts";
import { checkWriteSets } from "./write-sets.ts";

/** Those that can find the workflow `incomplete` come before those that look for what is unread or unused. */
export const CHECKS: Check[] = [
  checkDuplicateKeys,
  checkPhaseIds,
  checkItemLimit,
  checkTools,
  checkModels,
  checkReferenceSyntax,
  checkAmbiguousBraces,
  checkCallArguments,
  checkVotes,
  checkTextConditions,
  checkExitCodes,
  checkUnreadFailures,
  checkRecoveries,
  checkIsolation,
  checkWriteSets,
  checkCommands,
  checkUnusedSchemas,
  checkUnusedParameters,
  checkUnusedPhases,
  checkUnusedItems,
];
