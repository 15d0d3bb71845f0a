import * as agent from "@earendil-works/pi-coding-agent";
import { bareLoop } from "./bare-loop.js";

export default function (pi) {
  pi.registerCommand("bare", {
    handler: async (words, ctx) => void (await bareLoop(agent, ctx.modelRegistry.runtime, ...words.split(" "))),
  });
}
