/** Computes each key's answer once. A call that throws is not remembered. */
export function memoized<Answer, Key = void>(compute: (key: Key) => Answer): (key: Key) => Answer {
  const answers = new Map<Key, Answer>();
  return (key) => {
    if (!answers.has(key)) answers.set(key, compute(key));
    return answers.get(key) as Answer;
  };
}
