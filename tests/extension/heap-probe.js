import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

/** A Pi extension whose `/heap` writes to standard error what the process holds after a collection. */
export default function heapProbe(pi) {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  pi.registerCommand("heap", {
    async handler() {
      for (let round = 0; round < 3; round++) {
        await setImmediate();
        collect();
      }
      const timers = process.getActiveResourcesInfo().filter((resource) => resource === "Timeout").length;
      console.error(JSON.stringify({ bytes: process.memoryUsage().heapUsed, timers }));
    },
  });
}
