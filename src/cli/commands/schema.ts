import { workflowSchema } from "../../../grammar/schema.ts";
import { EXIT, type Exit, printJson } from "../shared/output.ts";

export default function schema(): Exit {
  printJson(workflowSchema());
  return EXIT.ok;
}
