// Loaded with --import: kills the process just before it puts the file named in CRASH_BEFORE in place.
import promises from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";

const { rename } = promises;
promises.rename = (from, to) => {
  if (String(to) === process.env.CRASH_BEFORE) process.kill(process.pid, "SIGKILL");
  return rename(from, to);
};
syncBuiltinESMExports();
