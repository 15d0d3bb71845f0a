// The tests that judge mutants: those of the runtime, which need no build.
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

/** The first failure ends a mutant's turn, so the quick examples go before the properties. */
class ExamplesFirst extends BaseSequencer {
  async sort(files) {
    return files.toSorted((a, b) => a.moduleId.includes(".property.") - b.moduleId.includes(".property."));
  }
}

export default defineConfig({
  test: {
    include: ["tests/runtime/*.test.ts"],
    // It starts Pi, which takes too long to do for each mutant.
    exclude: ["tests/runtime/worker-boundary.test.ts"],
    setupFiles: "tests/mutation/setup.ts",
    env: { ULTRA_PROPERTY_RUNS: process.env.ULTRA_PROPERTY_RUNS ?? "30" },
    sequence: { sequencer: ExamplesFirst },
    isolate: false,
    testTimeout: 120_000,
  },
});
