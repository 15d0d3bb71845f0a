import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readTranscript } from "../../runtime/pi/index.ts";
import { call, QUOTA_SPENT, turns } from "../support/model-server.ts";
import { COUNT, host, setUp } from "./harness.ts";

const work = turns(call("ls", {}), { submit: { count: "x" } }, { submit: { count: 3 } });

describe("a saved session", () => {
  it("is named, opens in Pi, and reads as a transcript", async () => {
    const { run } = await setUp(turns(call("ls", {}), "Three."));
    const { sessionFile } = await run();
    expect(host.agent.SessionManager.open(sessionFile).getSessionName()).toBe("Count the things");
    expect((await readTranscript(sessionFile)).map(({ kind }) => kind)).toEqual([
      "user",
      "call",
      "result",
      "assistant",
    ]);
  });

  it.runIf(existsSync("/dev/full"))("pauses the run when the disk is full", async () => {
    const { run, sessions } = await setUp(() => {
      const file = join(sessions, "work-0.jsonl");
      rmSync(file);
      symlinkSync("/dev/full", file);
      return call("ls", {});
    });
    expect(await run()).toMatchObject({ status: "interrupted", pause: expect.stringContaining("disk is full") });
  });

  it("is set aside, not continued, when the work starts anew", async () => {
    const { run, server, sessions } = await setUp(() => "Three.");
    await run();
    await run();
    expect(server.requests.map(({ turn }) => turn)).toEqual([1, 1]);
    expect(readdirSync(sessions)).toHaveLength(2);
  });
});

describe("going on from a transcript", () => {
  it("gives the same result after a cut anywhere, and repeats no answered request", async () => {
    const { run, server } = await setUp(work);
    const { sessionFile } = await run({ schema: COUNT });
    const lines = readFileSync(sessionFile, "utf8").split(/(?<=\n)/);

    for (const [index, line] of [...lines, ""].entries()) {
      for (const torn of ["", line.slice(0, line.length / 2)]) {
        const kept = lines.slice(0, index);
        writeFileSync(sessionFile, kept.join("") + torn);
        const left = 3 - kept.filter((one) => one.includes('"role":"assistant"')).length;
        server.requests.length = 0;
        expect(await run({ schema: COUNT, resume: true })).toMatchObject({
          result: { count: 3 },
          turns: 3,
          usage: { input: 100 * left },
          sessionFile,
        });
        expect(server.requests).toHaveLength(left);
        expect((await readTranscript(sessionFile))[0].text).toContain("How many are there?");
      }
    }
  });

  it("answers a call that was left open, and says that it may have run", async () => {
    const { run, server } = await setUp(turns(call("ls", {}), "Three."));
    const { sessionFile } = await run();
    const text = readFileSync(sessionFile, "utf8");
    writeFileSync(sessionFile, text.slice(0, text.indexOf('"role":"toolResult"')));
    await run({ resume: true });
    const { messages, last } = server.requests[2];
    expect(messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool", "user"]);
    expect(last).toContain("may have had its effect");
  });

  it("does not pay again for a text answer", async () => {
    const { run, server } = await setUp(() => "Three.");
    await run();
    expect(await run({ resume: true })).toMatchObject({ result: "Three.", usage: { cost: 0 } });
    expect(server.requests).toHaveLength(1);
  });

  it("starts anew when nothing was saved", async () => {
    const { run } = await setUp(work);
    expect((await run({ schema: COUNT, resume: true })).result).toEqual({ count: 3 });
  });

  it("picks up after a pause", async () => {
    const { run, server } = await setUp(turns(call("ls", {}), QUOTA_SPENT));
    expect((await run()).status).toBe("interrupted");
    server.script = ({ toolResults }) => `Saw ${toolResults.length}.`;
    expect(await run({ resume: true })).toMatchObject({ result: "Saw 1.", turns: 2 });
  });

  it("counts earlier turns towards maxTurns", async () => {
    const { run, server } = await setUp(turns(call("ls", {}), call("ls", {}), QUOTA_SPENT), {
      settings: { maxTurns: 3 },
    });
    await run();
    server.script = () => call("ls", {});
    expect(await run({ resume: true })).toMatchObject({
      turns: 3,
      problem: { code: "session" },
      usage: { input: 100 },
    });
  });
});
