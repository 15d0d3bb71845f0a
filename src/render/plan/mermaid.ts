import { oneLine, truncate } from "../terminal.ts";
import type { EdgeKind, PhaseDescription, PlanDescription, WorkflowDescription } from "./description.ts";
import { headline, marksOf, sizeOf } from "./facts.ts";

const ARROWS: Record<EdgeKind, string> = {
  data: "-->",
  stream: "==>|streams|",
  failures: "-.->|failures|",
  condition: "-.->|condition|",
  order: "-.->|waits|",
};

const SHAPES = { prompt: ["(", ")"], command: ["[", "]"], call: ["[[", "]]"] } as const;

/** Nodes get made-up names, because a phase's id may be a word of Mermaid's, such as `end`. */
export function planMermaid(plan: PlanDescription): string {
  const clusters = new Map(plan.callees.map(({ name }, index) => [name, `w${index}`]));
  const lines = [
    ...nodes(plan, "p"),
    ...links(plan, "p", clusters),
    ...plan.callees.flatMap((callee, index) => [
      `subgraph w${index} ["${label(`${callee.name}: ${headline(callee)}`)}"]`,
      ...nodes(callee, `w${index}p`).map((line) => `  ${line}`),
      "end",
      ...links(callee, `w${index}p`, clusters),
    ]),
  ];
  return ["flowchart TD", ...lines.map((line) => `  ${line}`)].join("\n");
}

function nodes({ phases }: WorkflowDescription, prefix: string): string[] {
  return phases.map((phase, index) => {
    const [open, close] = SHAPES[phase.form];
    return `${prefix}${index}${open}"${nodeLines(phase).map(label).join("<br>")}"${close}`;
  });
}

function nodeLines(phase: PhaseDescription): string[] {
  return [
    `${phase.id}: ${sizeOf(phase)}`,
    phase.step.summary,
    phase.when && `when ${phase.when}`,
    phase.require && `require ${phase.require}`,
    marksOf(phase)
      .filter((mark) => mark !== "when" && mark !== "require")
      .join(", "),
  ].filter((line): line is string => Boolean(line));
}

function links({ phases, edges }: WorkflowDescription, prefix: string, clusters: Map<string, string>): string[] {
  const nodeOf = new Map(phases.map(({ id }, index) => [id, prefix + index]));
  return [
    ...edges.map(({ from, to, kind }) => `${nodeOf.get(from)} ${ARROWS[kind]} ${nodeOf.get(to)}`),
    ...phases.flatMap(({ id, calls }) => (calls ? [`${nodeOf.get(id)} -.-|calls| ${clusters.get(calls)}`] : [])),
  ];
}

/** Mermaid reads markup, Markdown, icons, formulas and directives in labels, so such characters go as entity codes. */
function label(text: string): string {
  return truncate(oneLine(text), 80).replace(/["#$%&*:;<>[\\\]_`~]/g, (mark) => `#${mark.codePointAt(0)};`);
}
