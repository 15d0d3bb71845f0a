export const range = (size) => Array.from({ length: size }, (_, index) => index);
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const ms = (time) => `${time < 100 ? time.toFixed(1) : Math.round(time).toLocaleString("en")} ms`;
