import { Graph, layout, type Point } from "@dagrejs/dagre";
import type { Edge, LevelDescription } from "../description.ts";

export const CARD = { width: 272, height: 92 };
const GAP = { x: 36, y: 52 };
const MARGIN = 14;

export interface Layout {
  width: number;
  height: number;
  /** The top left corner of each phase's card. */
  cards: Map<string, Point>;
  paths: { edge: Edge; path: string }[];
}

/** Dagre's time grows faster than the nodes, and it adds one for each rank that an edge passes. */
const MOST_NODES = 1500;
const MOST_COLUMNS = 8;

/** Lays out the workflows of one page, which share the time that may be spent on it. */
export class Layouts {
  #nodesLeft = MOST_NODES;

  /** Gives none for a workflow that is too large or too wide to read as a graph. */
  of(workflow: LevelDescription): Layout | undefined {
    const stages = Map.groupBy(workflow.phases, ({ stage }) => stage);
    const stageOf = new Map(workflow.phases.map(({ id, stage }) => [id, stage]));
    const span = ({ from, to }: Edge) => (stageOf.get(to) ?? 0) - (stageOf.get(from) ?? 0);
    const nodes = workflow.edges.reduce((sum, edge) => sum + span(edge), workflow.phases.length);
    if (nodes > this.#nodesLeft || [...stages.values()].some(({ length }) => length > MOST_COLUMNS)) return undefined;
    this.#nodesLeft -= nodes;
    const laidOut = asGraph(workflow, span);
    return laidOut.width <= (MOST_COLUMNS + 1) * (CARD.width + GAP.x) ? laidOut : undefined;
  }
}

function asGraph({ phases, edges }: LevelDescription, span: (edge: Edge) => number): Layout {
  const graph = new Graph().setGraph({ nodesep: GAP.x, ranksep: GAP.y, edgesep: 16, marginx: MARGIN, marginy: MARGIN });
  // Dagre keeps nodes in plain objects, where an id such as `constructor` would already be taken.
  const node = (id: string) => `phase:${id}`;
  for (const { id } of phases) graph.setNode(node(id), { ...CARD });
  for (const edge of edges) {
    graph.setEdge(node(edge.from), node(edge.to), { minlen: span(edge), weight: span(edge) === 1 ? 8 : 1 });
  }
  layout(graph);

  const corner = ({ x, y }: Point) => ({ x: x - CARD.width / 2, y: y - CARD.height / 2 });
  const cards = new Map(phases.map(({ id }) => [id, corner(graph.node(node(id)))]));
  // Between its ends, an edge's points lie in turn between two ranks and on a rank.
  const passes = ({ from, to }: Edge): Point[] =>
    graph
      .edge(node(from), node(to))
      .points.slice(1, -1)
      .filter((_: Point, index: number) => index % 2 === 1);
  const { width, height } = graph.graph();
  return { width, height, cards, paths: route(edges, cards, passes) };
}

/** Edges leave and reach a card side by side, run straight down past a rank, and bend only between ranks. */
function route(edges: Edge[], cards: Map<string, Point>, passes: (edge: Edge) => Point[]): Layout["paths"] {
  const routes = edges.map((edge) => {
    const [from = { x: 0, y: 0 }, to = from] = [cards.get(edge.from), cards.get(edge.to)];
    const shift = edge.kind === "failures" ? 6 : 0;
    return {
      edge,
      start: { x: from.x + CARD.width / 2, y: from.y + CARD.height },
      via: passes(edge).map(({ x, y }) => ({ x: x + shift, y })),
      end: { x: to.x + CARD.width / 2, y: to.y - 2 },
    };
  });
  const ports = routes.flatMap(({ edge, start, via, end }) => [
    { side: `below ${edge.from}`, point: start, towards: (via[0] ?? end).x },
    { side: `above ${edge.to}`, point: end, towards: (via.at(-1) ?? start).x },
  ]);
  for (const side of Map.groupBy(ports, (port) => port.side).values()) {
    const step = Math.min(26, (CARD.width - 40) / side.length);
    side.sort((a, b) => a.towards - b.towards);
    for (const [index, { point }] of side.entries()) point.x += (index - (side.length - 1) / 2) * step;
  }
  return routes.map(({ edge, start, via, end }) => ({ edge, path: pathThrough(start, via, end) }));
}

function pathThrough(start: Point, via: Point[], end: Point): string {
  const { round } = Math;
  let at = start;
  let path = `M${round(at.x)} ${round(at.y)}`;
  const descend = (x: number, top: number, bottom: number) => {
    const middle = round((at.y + top) / 2);
    path += `C${round(at.x)} ${middle} ${round(x)} ${middle} ${round(x)} ${round(top)}V${round(bottom)}`;
    at = { x, y: bottom };
  };
  for (const { x, y } of via) descend(x, y - CARD.height / 2, y + CARD.height / 2);
  descend(end.x, end.y - 8, end.y);
  return path;
}
