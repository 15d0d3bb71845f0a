import { oneLine, truncate } from "../terminal.ts";
import type { EdgeKind, LevelDescription, PhaseDescription, PlanDescription } from "./description.ts";
import { headline, marksOf, sizeOf } from "./facts.ts";

const ARROWS: Record<EdgeKind, string> = {
  data: "-->",
  stream: "==>|streams|",
  failures: "-.->|failures|",
  condition: "-.->|condition|",
  order: "-.->|waits|",
};

const SHAPES = {
  prompt: ["(", ")"],
  command: ["[", "]"],
  call: ["[[", "]]"],
  block: ["[[", "]]"],
  value: ["[/", "/]"],
  apply: ["[(", ")]"],
  ask: ["{{", "}}"],
} as const;

/** Nodes get made-up names, because a phase's id may be a word of Mermaid's, such as `end`. */
export function planMermaid(plan: PlanDescription): string {
  const clusters = new Map(plan.callees.map(({ name }, index) => [name, `w${index}`]));
  const lines = [
    ...nodes(plan, "p"),
    ...links(plan, "p", clusters),
    ...plan.callees.flatMap((callee, index) => [
      ...subgraph(`w${index}`, `${callee.name}: ${headline(callee)}`, callee),
      ...links(callee, `w${index}p`, clusters),
    ]),
  ];
  return ["flowchart TD", ...lines.map((line) => `  ${line}`)].join("\n");
}

function subgraph(name: string, title: string, level: LevelDescription): string[] {
  return [`subgraph ${name} ["${label(title)}"]`, ...nodes(level, `${name}p`).map((line) => `  ${line}`), "end"];
}

function nodes({ phases }: LevelDescription, prefix: string): string[] {
  return phases.flatMap((phase, index) => {
    const [open, close] = SHAPES[phase.form];
    const { id, block } = phase;
    return [
      `${prefix}${index}${open}"${nodeLines(phase).map(label).join("<br>")}"${close}`,
      ...(block ? subgraph(`${prefix}${index}b`, `inside ${id}`, block) : []),
    ];
  });
}

function nodeLines(phase: PhaseDescription): string[] {
  return [
    `${phase.id}: ${sizeOf(phase)}`,
    phase.step.summary,
    phase.when && `when ${phase.when}`,
    phase.until && `until ${phase.until}`,
    phase.require && `require ${phase.require}`,
    marksOf(phase)
      .filter((mark) => mark !== "when" && mark !== "require")
      .join(", "),
  ].filter((line): line is string => Boolean(line));
}

function links({ phases, edges }: LevelDescription, prefix: string, clusters: Map<string, string>): string[] {
  const nodeOf = new Map(phases.map(({ id }, index) => [id, prefix + index]));
  return [
    ...edges.map(({ from, to, kind }) => `${nodeOf.get(from)} ${ARROWS[kind]} ${nodeOf.get(to)}`),
    ...phases.flatMap(({ id, calls }) => (calls ? [`${nodeOf.get(id)} -.-|calls| ${clusters.get(calls)}`] : [])),
    ...phases.flatMap(({ block }, index) => {
      const node = prefix + index;
      return block ? [`${node} -.-|runs| ${node}b`, ...links(block, `${node}bp`, clusters)] : [];
    }),
  ];
}

/** Mermaid reads markup, Markdown, icons, formulas and directives in labels, so such characters go as entity codes. */
function label(text: string): string {
  return truncate(oneLine(text), 80).replace(/["#$%&*:;<>[\\\]_`~]/g, (mark) => `#${mark.codePointAt(0)};`);
}
