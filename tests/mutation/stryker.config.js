// Mutation testing of the code that decides what runs and what is reused: `npm run test:mutation`.
import { tmpdir } from "node:os";
import { join } from "node:path";

const REPORTS = "node_modules/.cache/mutation";

export default {
  mutate: ["runtime/{interpreter,identity,resume}/**/*.ts", "runtime/journal/attempt.ts"],
  plugins: ["./tests/mutation/runner.js"],
  testRunner: "in-process",
  // The runner itself notices loops and hangs. A short limit here would count a busy machine's delays as kills.
  timeoutMS: 120_000,
  // Broken code can leave much behind in a process.
  maxTestRunnerReuse: 300,
  thresholds: { high: 95, low: 90, break: 90 },
  reporters: ["progress", "clear-text", "html"],
  clearTextReporter: { reportTests: false, logTests: false },
  htmlReporter: { fileName: `${REPORTS}/report.html` },
  incremental: true,
  incrementalFile: `${REPORTS}/incremental.json`,
  ignorePatterns: ["/dist"],
  tempDirName: join(tmpdir(), "ultra-mutation"),
  // Node strips the types, so nothing needs them. Stryker would rewrite them with an API that TypeScript 7 lacks.
  disableTypeChecks: false,
  tsconfigFile: "",
};
