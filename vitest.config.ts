import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// The install tests fetch packages and take minutes, so they have a command of their own.
export default defineConfig(({ mode }) => ({
  test: {
    include: [mode === "install" ? "tests/install/*.test.ts" : "tests/!(install)/**/*.test.ts"],
    // Most tests wait on other processes, so even two cores are better used by two workers.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    globalSetup: "tests/support/build.ts",
    testTimeout: mode === "install" ? 900_000 : 120_000,
    hookTimeout: mode === "install" ? 900_000 : 120_000,
  },
}));
