import { hash } from "node:crypto";

// The meaning of a run, written plainly: one phase after another, one item after another. It shares no code with Ultra.

/** A child's answer depends only on the seed, its prompt and its voter number. Undefined is a drop. */
export function oracle({ seed, failureRate }) {
  return (id, prompt) => {
    const bytes = hash("sha256", `${seed} ${prompt} ${id.split("#")[1]}`, "buffer");
    if (bytes[0] / 256 < failureRate) return undefined;
    return { ok: bytes[1] % 4 > 0, xs: [...bytes.subarray(3, 3 + (bytes[2] % 3))].map((byte) => "abcd"[byte % 4]) };
  };
}

export function referenceRun(sketch, answer) {
  const run = { sketch, answer, agents: [], writers: [], unmet: false };
  const { phases, status } = runWorkflow(run, sketch.main, "", "");
  return { status, phases, value: phases.at(-1).results, agents: run.agents, unmet: run.unmet };
}

function runWorkflow(run, sketches, prefix, input) {
  const phases = [];
  let failed = false;
  let halted = false;
  let lost = false;
  for (const [index, sketch] of sketches.entries()) {
    const reads = [sketch.from, sketch.context, sketch.when?.from].filter((from) => from !== undefined);
    const tainted = reads.some((from) => phases[from].tainted) || (lost && mayWrite(run, sketch));
    const runs = !halted && !tainted && isWanted(sketch.when, phases);
    const items = runs ? runPhase(run, sketch, phases, prefix, input) : [];
    const phase = { items, tainted, results: items.map(({ result }) => result ?? null) };
    phase.failures = items.flatMap(({ id, result, code }, at) => (result ? [] : [{ agentId: id, index: at, code }]));
    const failuresRead = sketches.some(
      ({ via, from, when }) =>
        (via === "failures" && from === index) || (when?.on === "failures" && when.from === index),
    );
    if (items.length > 0 && phase.failures.length === items.length && sketch.via !== "failures" && !failuresRead) {
      failed = lost = phase.tainted = true;
    }
    if (runs && sketch.require && !phase.results.some((result) => result?.ok)) failed = halted = run.unmet = true;
    phases.push(phase);
  }
  return { phases, status: failed ? "failed" : allDone(sketches, phases) ? "completed" : "partial" };
}

function mayWrite(run, { form }) {
  return (
    form === "write" || form === "own" || (form === "call" && run.sketch.callee.some((inner) => mayWrite(run, inner)))
  );
}

function isWanted(when, phases) {
  if (!when) return true;
  const { results, failures } = phases[when.from];
  return when.on === "ok" ? results.some((result) => result?.ok) : failures.length > 0;
}

function itemsOf({ via, literal, from }, phases) {
  if (via === "single") return [{ position: "0", text: "" }];
  if (via === "literal") return literal.flatMap((text, at) => (text === null ? [] : [{ position: `${at}`, text }]));
  const source = phases[from].items;
  if (via === "failures") {
    return source.flatMap(({ id, position, result, code }, at) =>
      result ? [] : [{ position, text: `${code} ${at}`, origin: id }],
    );
  }
  if (via === "completed") {
    return source
      .filter(({ result }) => result?.ok)
      .map(({ position, result }) => ({ position, text: JSON.stringify(result.xs) }));
  }
  const all = source.flatMap(({ position, result }) =>
    (result?.xs ?? []).map((text, at) => ({ position: `${position}.${at}`, text })),
  );
  if (via === "xs") return all;
  if (via === "where") return all.filter(({ text }) => text !== "b");
  const sorted = all
    .map(({ text }) => text)
    .sort()
    .reverse();
  return sorted.slice(0, 3).map((text, at) => ({ position: `${at}`, text }));
}

function runPhase(run, sketch, phases, prefix, input) {
  const before = run.writers;
  const writers = [];
  const items = itemsOf(sketch, phases).map((item) => {
    const id = sketch.via === "single" ? prefix + sketch.id : `${prefix}${sketch.id}/${item.position}`;
    const context = sketch.context === undefined ? "" : JSON.stringify(phases[sketch.context].results);
    const prompt = `${sketch.tag} ${input}/${item.text}/${context}`;
    run.writers = before;
    const outcome =
      sketch.form === "call" ? call(run, id, `${sketch.tag} ${item.text}`) : work(run, sketch, id, prompt);
    writers.push(...run.writers.slice(before.length));
    return { ...item, id, ...outcome };
  });
  run.writers = [...before, ...writers];
  return items;
}

function call(run, id, input) {
  const { phases, status } = runWorkflow(run, run.sketch.callee, `${id}/`, input);
  if (status === "failed") return { code: "session" };
  const results = phases.at(-1).results.filter(Boolean);
  return {
    result: { ok: results.some(({ ok }) => ok), xs: results.flatMap(({ xs }) => xs).slice(0, 2) },
    partial: status === "partial",
  };
}

function work(run, sketch, id, prompt) {
  const writer = mayWrite(run, sketch);
  const ask = (agentId) => {
    const result = run.answer(agentId, prompt);
    run.agents.push({ id: agentId, prompt, writer, dropped: !result, after: run.writers });
    return result;
  };
  if (sketch.form !== "vote") {
    const result = ask(id);
    if (writer) run.writers = [...run.writers, prompt];
    return { result, code: "transport" };
  }
  const votes = [1, 2, 3].map((voter) => ask(`${id}#${voter}`)).filter(Boolean);
  return { result: votes.find((vote) => votes.filter(({ ok }) => ok === vote.ok).length >= 2), code: "no-quorum" };
}

/** A recovery counts when it answers in the same way as the phase that it recovers. */
function allDone(sketches, phases) {
  const alike = ({ via, form, from }) => via === "failures" && (form === "call") === (sketches[from].form === "call");
  const retries = sketches.flatMap((sketch, index) => (alike(sketch) ? phases[index].items : []));
  const recovered = (id) => retries.some((retry) => retry.origin === id && (retry.result || recovered(retry.id)));
  const excused = (item) => recovered(item.id) || (retries.includes(item) && excused(byId(item.origin)));
  const items = phases.flatMap((phase) => phase.items);
  const byId = (id) => items.find((item) => item.id === id);
  return items.every((item) => (item.result ? !item.partial : excused(item)));
}
