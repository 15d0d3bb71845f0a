// The tests that judge mutants: those of the runtime that need neither a build nor Pi.
import { defineConfig } from "vitest/config";

export default defineConfig({ test: { include: ["tests/runtime/*.test.ts"], testTimeout: 120_000 } });
