import { nearest } from "../../../ir/common/suggest.ts";
import { Refusal } from "../../../runtime/contracts/job.ts";
import { table } from "../../render/terminal.ts";
import { allCodes, describeCode } from "../shared/codes.ts";
import { EXIT, type Exit, print } from "../shared/output.ts";

export default function explain(code: string | undefined): Exit {
  const codes = allCodes();
  const text = code === undefined ? table(codes.map(Object.values)).join("\n") : describeCode(code)?.markdown;
  if (text === undefined) {
    const known = codes.map((entry) => entry.code);
    const near = nearest(code ?? "", known);
    throw new Refusal(`There is no code "${code}". ${near ? `Did you mean ${near}?` : "`ultra explain` lists them."}`);
  }
  print(text);
  return EXIT.ok;
}
