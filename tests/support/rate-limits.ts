// The ways in which providers limit requests. Each is asked about one request, and gives a refusal or nothing.

/** `now` is in milliseconds, and `open` counts the requests that are being served. */
export type Limit = (now: number, open: number) => { wait?: number } | undefined;

/** `Retry-After` has whole seconds. */
const refusal = (wait: number) => ({ wait: Math.ceil(wait / 1000) * 1000 });

export function atOnce(most: number, wait?: number): Limit {
  return (_, open) => (open >= most ? { wait } : undefined);
}

export function fixedWindow(most: number, period: number): Limit {
  let window = 0;
  let used = 0;
  return (now) => {
    if (Math.floor(now / period) !== window) [window, used] = [Math.floor(now / period), 0];
    return ++used > most ? refusal(period - (now % period)) : undefined;
  };
}

export function slidingWindow(most: number, period: number): Limit {
  let admitted: number[] = [];
  return (now) => {
    admitted = admitted.filter((time) => time > now - period);
    if (admitted.length >= most) return refusal(admitted[0] + period - now);
    admitted.push(now);
  };
}

/** It starts full, and refills evenly. */
export function tokenBucket(most: number, period: number): Limit {
  let tokens = most;
  let last = 0;
  return (now) => {
    tokens = Math.min(most, tokens + ((now - last) * most) / period);
    last = now;
    if (tokens < 1) return refusal(((1 - tokens) * period) / most);
    tokens--;
  };
}
