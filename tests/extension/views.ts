export const NOW = 1_000_000;
const USAGE = { input: 1200, output: 300, cacheRead: 0, cacheWrite: 0, cost: 0.02 };

function count(agents) {
  const counts = { queued: 0, running: 0, completed: 0, dropped: 0, reused: 0 };
  for (const { status } of agents) counts[status]++;
  return counts;
}

export function agent(id, status, more = {}) {
  const started = { model: "acme/large", thinkingLevel: "low", turns: 2, usage: USAGE, startedAt: NOW - 20_000 };
  const byStatus = {
    queued: {},
    running: { ...started, activeAt: NOW },
    completed: { ...started, endedAt: NOW - 5000 },
    dropped: { ...started, endedAt: NOW - 5000, problem: { code: "auth", message: "401 bad key", retryable: false } },
  };
  return { id, form: "prompt", summary: `Read ${id}`, status, ...byStatus[status], ...more };
}

export function phase(id, status, agents = [], more = {}) {
  const counts = count(agents);
  const items = {
    known: agents.length > 0,
    total: agents.length,
    completed: counts.completed,
    dropped: counts.dropped,
  };
  return { id, kind: "fanout", status, items, counts, agents, results: [], completed: [], failures: [], ...more };
}

export function run(phases, more = {}) {
  return {
    ...{ runId: "r1", workflow: "survey", status: "running", dryRun: false, startedAt: NOW - 72_000, usage: USAGE },
    ...{ phases, counts: count(phases.flatMap(({ agents }) => agents)) },
    ...{ args: {}, value: null, report: null, dropped: [], cuts: [], path: "/runs/r1/record.json" },
    ...more,
  };
}
