import { type Check, readsFailures, readsResults } from "../analysis/model.ts";

export const checkUnreadFailures: Check = ({ phases, incomplete }, reporter) => {
  for (const { symbol } of incomplete ? [] : phases) {
    const { id, kind, declaration, reads, most } = symbol;
    if (kind !== "fanout" || most === 0 || !declaration || reads.some(readsFailures)) continue;
    const reader = reads.find((read) => readsResults(read) && read.use.phase && read.use.phase !== symbol);
    if (!reader) continue;
    reporter.report(
      "unread-failures",
      reader.selector.root,
      `\`${reader.use.phase?.id}\` builds on \`${id}\`, but nothing reads what \`${id}\` dropped`,
      {
        help: `dropped work would look like nothing found; put \`{${id}.failures}\` in a prompt, \`return\` or \`report\`, or recover from it`,
        related: { span: declaration, message: "any item of this fan-out may be dropped" },
      },
    );
  }
};
