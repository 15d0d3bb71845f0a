// Loaded with --import: kills the process just before it puts the file named in CRASH_BEFORE in place.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const { renameSync } = fs;
fs.renameSync = (from, to) => {
  if (String(to) === process.env.CRASH_BEFORE) process.kill(process.pid, "SIGKILL");
  return renameSync(from, to);
};
syncBuiltinESMExports();
