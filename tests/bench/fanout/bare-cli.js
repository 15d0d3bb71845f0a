import { enableCompileCache } from "node:module";
import { bareLoop } from "./bare-loop.js";

// Ultra's launcher has it too.
enableCompileCache();
const agent = await import("@earendil-works/pi-coding-agent");
const runtime = await agent.ModelRuntime.create();
const results = await bareLoop(agent, runtime, ...process.argv.slice(2));
await runtime.dispose();
console.log(results.length);
