// Checks that a `shell` script comes from the author or from the person who starts the run, and never from a result.

import { memberOf, type Span } from "../../grammar/tree.ts";
import {
  type Check,
  isEarlierField,
  type Parameter,
  type PhaseModel,
  type PhaseSymbol,
  type Use,
  type WorkflowModel,
} from "../analysis/model.ts";
import { type Reporter, shortened } from "../diagnostics/reporter.ts";
import { described } from "../types/type.ts";

const THROUGH_ENV = 'give it the value in `env`, as in `"env": { "FILE": "{item}" }`, and write `"$FILE"`';

export const checkScripts: Check = (workflow, reporter) => {
  for (const { reference } of workflow.inScripts) {
    const message = `\`${shortened(reporter.source(reference))}\` is text here, since a script is no template`;
    reporter.report("braces-as-text", reference, message, { help: THROUGH_ENV });
  }
  for (const phase of workflow.phases) {
    const script = phase.uses.find(({ key, valid }) => key === "shell" && valid);
    if (script) checkWholeScript(script, workflow, reporter);
    for (const parameter of phase.callee?.parameters.values() ?? [])
      if (parameter.script) checkArgument(phase, parameter, workflow, reporter);
  }
};

function checkWholeScript({ lowered, syntax, type }: Use, { parameters }: WorkflowModel, reporter: Reporter): void {
  const isWhole = lowered.root === "args" && lowered.path.length === 1 && !lowered.test && lowered.filters.length === 0;
  const parameter = isWhole ? parameters.get(String(lowered.path[0])) : undefined;
  if (parameter && described(type).every(({ kind }) => kind === "string" || kind === "unknown"))
    parameter.script = true;
  else
    reporter.report("script-injection", syntax, "only a text parameter can be a whole script", {
      help: `write the script out, and ${THROUGH_ENV}`,
    });
}

/** The caller's own parameters that go into the script become scripts too, so that its callers are held to the same. */
function checkArgument(
  { stepKeys, uses, callee }: PhaseModel,
  { name }: Parameter,
  workflow: WorkflowModel,
  reporter: Reporter,
): void {
  const args = stepKeys.get("args");
  const given = args?.kind === "object" ? memberOf(args, name) : args;
  const isWithin = (inner: Span, outer: Span) => outer.start <= inner.start && inner.end <= outer.end;
  const isGiven = ({ node }: Use) =>
    given && (reporter.fileAt(node.start)?.mentions ?? [node]).some((span) => isWithin(span, given));
  const usesOfOver = (of: PhaseSymbol | undefined) =>
    workflow.phases.find(({ symbol }) => symbol === of)?.uses.filter(({ key }) => key === "over") ?? [];
  const readsResult = (use: Use): boolean =>
    use.reads.some(({ root, of, field }) => {
      if (root === "item") return usesOfOver(of).some(readsResult);
      if (root !== "args") return typeof root === "object" || isEarlierField(field);
      // `{args}` as the whole of a call's arguments passes each parameter on under its own name.
      const passed = field ?? (given === args ? name : undefined);
      for (const parameter of workflow.parameters.values())
        parameter.script ||= passed === undefined || passed === parameter.name;
      return false;
    });
  const tainted = uses.filter((use) => use.key === "args" && isGiven(use)).find(readsResult);
  if (!tainted) return;
  reporter.report(
    "script-injection",
    tainted.syntax,
    `\`${callee?.workflow.name}\` runs \`${name}\` as a script, so it cannot come from a step's result`,
    {
      help: "write the script out here, or pass on a parameter of this workflow",
    },
  );
}
