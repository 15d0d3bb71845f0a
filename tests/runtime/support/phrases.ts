// The references that sketches use. Each has its `text` in a workflow, given the sketch of the phase that it reads, and
// its `meaning` in the reference model, given that phase as it ran.

export const isCommand = ({ form }) => form === "check" || form === "run";
export const isRepeat = ({ via }) => via === "repeat";
export const isFanout = ({ via }) => via !== "single" && via !== "repeat";
export const isReadable = ({ form }) => form !== "apply" && form !== "approve";
const always = () => true;

/** Every result has `ok` and a list of texts. */
const listName = (sketch) => (isCommand(sketch) ? "lines" : "xs");
const listOf = (result) => result?.xs ?? result?.lines ?? [];
export const textsIn = (sketch) => `${sketch.id}.results[].${listName(sketch)}[]`;
export const textsOf = ({ results }) => results.flatMap(listOf);
const json = JSON.stringify;

export const CONDITIONS = {
  anyOk: {
    fits: always,
    text: ({ id }) => `{${id}.results | any ok}`,
    meaning: ({ results }) => results.some((result) => result?.ok),
  },
  failures: { fits: always, text: ({ id }) => `{${id}.failures}`, meaning: ({ failures }) => failures.length > 0 },
  several: {
    fits: always,
    text: (sketch) => `{${textsIn(sketch)} | count > 1}`,
    meaning: (phase) => textsOf(phase).length > 1,
  },
  changed: {
    fits: always,
    text: ({ id }) => `{${id}.changed}`,
    meaning: ({ items }) => items.some(({ touched }) => touched),
  },
  lastOk: { fits: isRepeat, text: ({ id }) => `{${id}.last.ok}`, meaning: ({ results }) => !!results.at(-1)?.ok },
  done: { fits: isRepeat, text: ({ id }) => `{${id}.done}`, meaning: ({ done }) => done === true },
};

const results = { text: ({ id }) => `{${id}.results}`, meaning: ({ results }) => json(results) };
const last = {
  mayBeNull: true,
  text: ({ id }) => `{${id}.last}`,
  meaning: ({ results }) => json(results.at(-1) ?? null),
};
const seesEarlierItems = (sketch) => isRepeat(sketch) || sketch.concurrency === 1;

/** What a step inserts of a phase before it or, with `around`, of a phase that it is inside. */
export const MENTIONS = {
  results: { ...results, fits: always },
  last: { ...last, fits: isRepeat },
  done: {
    mayBeNull: true,
    fits: isRepeat,
    text: ({ id }) => `{${id}.done}`,
    meaning: ({ done }) => json(done ?? null),
  },
  joined: {
    fits: always,
    text: (sketch) => `{${textsIn(sketch)} | tail 3 | join '+'}`,
    meaning: (phase) => textsOf(phase).slice(-3).join("+"),
  },
  lastText: {
    fits: always,
    text: (sketch) => `{${textsIn(sketch)} | last | else 'none'}`,
    meaning: (phase) => textsOf(phase).at(-1) ?? "none",
  },
  elseSelector: {
    fits: always,
    text: (sketch) => `{${textsIn(sketch)} | first | else args.level}`,
    meaning: (phase) => textsOf(phase)[0] ?? "high",
  },
  endOfText: {
    fits: always,
    text: (sketch) => `{${textsIn(sketch)} | join '' | tail 2}`,
    meaning: (phase) =>
      textsOf(phase)
        .join("")
        .replace(/^.+(?=..)/, (cut) => `[${cut.length} earlier character${cut.length > 1 ? "s" : ""} cut] `),
  },
  partitioned: {
    fits: always,
    text: (sketch) => `{${textsIn(sketch)} | partition 1}`,
    meaning: (phase) => json(textsOf(phase).map((text) => [text])),
  },
  total: {
    fits: always,
    text: (sketch) => `{${sketch.id}.results | sum ${listName(sketch)}.length}`,
    meaning: (phase) => `${textsOf(phase).length}`,
  },
  lengths: {
    fits: always,
    text: (sketch) =>
      ["min", "mean", "max"]
        .map((name) => `{${sketch.id}.results | ${name} ${listName(sketch)}.length | else 0}`)
        .join(),
    meaning: ({ results }) => {
      const sizes = results.filter(Boolean).map((result) => listOf(result).length);
      if (sizes.length === 0) return "0,0,0";
      return [Math.min(...sizes), sizes.reduce((sum, size) => sum + size) / sizes.length, Math.max(...sizes)].join();
    },
  },
  index: {
    around: true,
    fits: isFanout,
    text: ({ id }) => `{${id}.index}`,
    meaning: ({ results }) => `${results.length}`,
  },
  round: {
    around: true,
    fits: isRepeat,
    text: ({ id }) => `{${id}.round}`,
    meaning: ({ results }) => `${results.length + 1}`,
  },
  item: {
    around: true,
    fits: isFanout,
    text: (sketch, named) => itemText(sketch, `${sketch.id}.item`, named),
    meaning: ({ items, results }) => items[results.length].text,
  },
  resultsSoFar: { ...results, around: true, fits: seesEarlierItems },
  lastSoFar: { ...last, around: true, fits: seesEarlierItems },
  completedSoFar: {
    around: true,
    fits: ({ concurrency }) => concurrency === 1,
    text: ({ id }) => `{${id}.completed[].result}`,
    meaning: ({ results }) => json(results.filter(Boolean)),
  },
};

/** An item's `text` is what its step inserts of it, and its `value` tells it from other items. */
const plain = (text, position) => ({ position: `${position}`, text, value: text });
const eachText = ({ items }) =>
  items.flatMap(({ position, result }) => listOf(result).map((text, index) => plain(text, `${position}.${index}`)));

/**
 * The lists that a fan-out goes over. `from` and `other` are earlier phases, and `item` is the template for an item
 * that is no plain text.
 */
export const LISTS = {
  literal: {
    text: ({ literal }) => literal,
    meaning: ({ literal }) => literal.map(plain).filter(({ text }) => text !== null),
  },
  xs: { text: ({ from }) => `{${textsIn(from)}}`, meaning: ({ from }) => eachText(from) },
  where: {
    text: ({ from }) => `{${textsIn(from)} | where . != 'b'}`,
    meaning: ({ from }) => eachText(from).filter(({ text }) => text !== "b"),
  },
  equal: {
    text: ({ from }) => `{${textsIn(from)} | where . == args.texts[0]}`,
    meaning: ({ from }) => eachText(from).filter(({ text }) => text === "a"),
  },
  matching: {
    text: ({ from }) => `{${textsIn(from)} | matching args.texts}`,
    meaning: ({ from }) =>
      textsOf(from)
        .filter((text) => "ab".includes(text))
        .map(plain),
  },
  notIn: {
    text: ({ from, other }) => `{${textsIn(from)} | where . not in ${textsIn(other)}}`,
    meaning: ({ from, other }) => eachText(from).filter(({ text }) => !textsOf(other).includes(text)),
  },
  sorted: {
    text: ({ from }) => `{${textsIn(from)} | sort . desc | take 3}`,
    meaning: ({ from }) => textsOf(from).sort().reverse().slice(0, 3).map(plain),
  },
  ranked: {
    text: ({ from }) => `{${textsIn(from)} | sort . in ['c', 'a'] | take 3}`,
    meaning: ({ from }) => {
      const rank = (text) => ({ c: 0, a: 1 })[text] ?? 2;
      const ranked = textsOf(from).sort((a, b) => rank(a) - rank(b));
      return ranked.slice(0, 3).map(plain);
    },
  },
  combined: {
    text: ({ from }) => ({ size: [1, 2], name: `{${textsIn(from)} | take 2}` }),
    item: (root) => `{${root}.size}{${root}.name}`,
    meaning: ({ from }) => {
      const names = textsOf(from).slice(0, 2);
      return [1, 2].flatMap((size) => names.map((name) => `${size}${name}`)).map(plain);
    },
  },
  completed: {
    text: ({ from }) => `{${from.id}.completed | where result.ok}`,
    item: (root, from) => `{${root}.result.${listName(from)}}`,
    meaning: ({ from }) =>
      from.items
        .filter(({ result }) => result?.ok)
        .map(({ id, position, value, result }) => ({
          position,
          text: json(listOf(result)),
          value: [id, value, result],
        })),
  },
  failures: {
    text: ({ from }) => `{${from.id}.failures}`,
    item: (root) => `{${root}.code} {${root}.index}`,
    meaning: ({ from }) =>
      from.items.flatMap((origin, index) => {
        const { id, position, value, result, code } = origin;
        return result ? [] : [{ position, text: `${code} ${index}`, value: [id, index, value, code], origin }];
      }),
  },
};

export function itemText({ via, from }, root, named) {
  return LISTS[via].item?.(root, named(from)) ?? `{${root}}`;
}
