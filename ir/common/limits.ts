export const LIMITS = {
  fileBytes: 16 * 1024 * 1024,
  nesting: 64,
  phases: 20_000,
  callDepth: 8,
  items: 100_000,
  resultBytes: 4 * 1024 * 1024,
  /** A value step's result or a block's `return`, which rounds could otherwise double without end. */
  valueBytes: 64 * 1024 * 1024,
  valueNesting: 1000,
} as const;
