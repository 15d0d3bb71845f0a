import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import { eventually, rpc, setUp, single, terminal } from "../extension/harness.ts";
import { startUltra, ULTRA, ultra } from "../support/cli.ts";
import { call } from "../support/model-server.ts";

/** The workflow `slow`, whose agents wait for `release` and then answer with the last thing that they were told. */
async function slowRun() {
  const { promise, resolve: release } = Promise.withResolvers();
  const parts = await setUp(({ turn, last }) => (turn === 1 ? { ...call("ls", {}), hold: promise } : `Told: ${last}`));
  const step = { summary: "Look at {item}", prompt: "Look at {item}" };
  const phases = [{ id: "look", kind: "fanout", over: ["a", "b"], step }];
  const { scratch } = parts;
  scratch.write("agent/ultra/workflows/slow.json", {
    name: "slow",
    phases,
    return: { said: "{look.results}", lost: "{look.failures | count}" },
  });
  const status = async () => JSON.parse((await ultra(["runs", "--json"], scratch)).stdout)[0];
  async function detach() {
    onTestFinished(() => ultra(["cancel", "last"], scratch));
    const { stdout, status, stderr } = await ultra(["run", "slow", "--detach"], scratch);
    expect(status, stderr).toBe(0);
    await parts.server.received(2);
    return stdout.trim();
  }
  return { ...parts, release, status, detach };
}

describe("--detach", () => {
  it("prints the id, and the run outlives its terminal", async () => {
    const { scratch, server, release, status } = await slowRun();
    onTestFinished(() => ultra(["cancel", "last"], scratch));
    const { shows, exited, tmux } = await terminal(scratch, { script: ULTRA, args: ["run", "slow", "--detach"] });
    await exited();
    const [runId] = (await shows("ultra watch")).match(/\d{8}-\d{6}-\w{6}/);
    tmux("respawn-pane", "-k", "true");
    await server.received(2);
    expect(await status()).toMatchObject({ runId, status: "running" });
    release();
    await eventually(async () => expect((await status()).status).toBe("completed"));
  });

  it("shows a refusal, and leaves nothing behind", async () => {
    const { scratch } = await setUp();
    scratch.write("project/bad.json", single("bad", { prompt: "Go", model: "scripted/missing" }));
    const { status, stderr, stdout } = await ultra(["run", "bad.json", "--detach"], scratch);
    expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
    expect(stderr).toContain("scripted/missing");
    expect(readdirSync(join(scratch.agentDir, "ultra", "runs"), { recursive: true })).toHaveLength(1);
  });
});

describe("ultra watch", () => {
  it("steers and aborts, while two other watchers follow the run to its end", async () => {
    const { scratch, release, detach } = await slowRun();
    const runId = await detach();
    const watchers = [1, 2].map(() => startUltra(["watch", runId, "--json"], scratch));
    await Promise.all(watchers.map(({ child }) => once(child.stderr, "data")));
    expect((await ultra(["watch", runId, "--steer", "look/0=Be brief", "--abort", "look/1"], scratch)).status).toBe(0);
    expect((await ultra(["watch", runId, "--steer", "look/7=Hello"], scratch)).stderr).toContain(
      'no running agent "look/7"',
    );
    release();
    for (const { ended } of watchers) {
      const { stdout, status } = await ended;
      expect(status).toBe(1);
      expect(JSON.parse(stdout)).toMatchObject({
        status: "partial",
        value: { said: ["Told: Be brief", null], lost: 1 },
      });
    }
  });

  it("shows a run on a terminal, steers it, and leaves it running", async () => {
    const { scratch, server, release, detach, status } = await slowRun();
    const { shows, press, type, exited } = await terminal(scratch, { script: ULTRA, args: ["watch", await detach()] });
    await shows(/2 running.*s steer/s);
    press("s");
    await shows("steer:");
    type("Mind the tests");
    press("Enter");
    await shows("Sent, to be read");
    press("q");
    await shows("q leave");
    press("Escape");
    await exited();
    expect((await status()).status).toBe("running");
    release();
    await server.received(({ last }) => last === "Mind the tests");
  });

  it("shows what a running command prints", async () => {
    const { scratch } = await setUp();
    const command = [process.execPath, "-e", 'console.log("\\x1b[31mfirst\\nsecond"); setInterval(() => {}, 1000)'];
    scratch.write("project/long.json", single("long", { command }));
    onTestFinished(() => ultra(["cancel", "last"], scratch));
    await ultra(["run", "long.json", "--detach"], scratch);
    const { shows, press } = await terminal(scratch, { script: ULTRA, args: ["watch", "last"] });
    await shows(/first.*second/s);
    press("Enter");
    await shows(/agent only.*first.*second/s);
  });

  it("cancels on a terminal only when asked twice", async () => {
    const { scratch, detach, status } = await slowRun();
    const { shows, press } = await terminal(scratch, { script: ULTRA, args: ["watch", await detach()] });
    await shows("c cancel run");
    press("c");
    await shows("Press c again");
    expect((await status()).status).toBe("running");
    press("c");
    await shows("To resume: ultra resume");
  });

  it("ends when the run's process is killed, whose socket only its owner could reach", async () => {
    const { scratch, server, status } = await slowRun();
    const running = startUltra(["run", "slow"], scratch);
    await server.received(2);
    const socket = readFileSync(join((await status()).dir, "control"), "utf8");
    expect([socket, dirname(socket)].map((path) => statSync(path).mode & 0o077)).toEqual([0, 0]);
    const watcher = startUltra(["watch", "last", "--json"], scratch);
    await once(watcher.child.stderr, "data");
    running.child.kill("SIGKILL");
    expect(JSON.parse((await watcher.ended).stdout).status).toBe("interrupted");
    server.script = () => "Done.";
    expect((await ultra(["resume", "last"], scratch)).status).toBe(0);
    expect(existsSync(socket)).toBe(false);
  });
});

describe("ultra cancel", () => {
  it("stops a run inside Pi, which can be resumed at once", async () => {
    const { scratch, server } = await slowRun();
    const finished = rpc(scratch).prompt("/ultra run slow");
    await server.received(2);
    expect(await ultra(["cancel", "last"], scratch)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("slow: cancelled"),
    });
    await finished;
    expect(await ultra(["cancel", "last"], scratch)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("it is cancelled"),
    });
    server.script = () => "Done.";
    expect((await ultra(["resume", "last"], scratch)).status).toBe(0);
  });

  it("is also /ultra cancel, for a run outside that session", async () => {
    const { scratch, detach, status } = await slowRun();
    await rpc(scratch).prompt(`/ultra cancel ${await detach()}`);
    await eventually(async () => expect((await status()).status).toBe("cancelled"));
  });
});

it.each(["SIGTERM", "SIGHUP", "SIGINT"])("a run that %s stops names the signal", async (signal) => {
  const { scratch, server } = await slowRun();
  const { child, ended } = startUltra(["run", "slow", "--json"], scratch);
  await server.received(2);
  child.kill(signal);
  expect(JSON.parse((await ended).stdout)).toMatchObject({
    status: "cancelled",
    reason: expect.stringContaining(signal),
  });
});

it("the live page is on loopback, follows the run, and refuses all but a GET of its own address and host", async () => {
  const { scratch, detach, release, status } = await slowRun();
  const { child } = startUltra(["watch", await detach(), "--web"], scratch);
  onTestFinished(() => void child.kill());
  const url = new URL((await once(child.stdout, "data"))[0].trim());
  async function get(options = {}) {
    const [response] = await once(request(url, options).end(), "response");
    return { status: response.statusCode, tag: response.headers.etag, body: await text(response) };
  }
  expect(url.hostname).toBe("127.0.0.1");
  expect(url.pathname.length).toBeGreaterThan(32);
  const port = Number(url.port).toString(16).toUpperCase().padStart(4, "0");
  const listening = readFileSync(`/proc/${child.pid}/net/tcp`, "utf8").match(
    new RegExp(`\\w+(?=:${port} \\S+ 0A)`, "g"),
  );
  expect(listening).toEqual(["0100007F"]);

  const first = await get();
  expect(first).toMatchObject({ status: 200, body: expect.stringContaining("Look at a") });
  const wrongToken = url.pathname.replace(/.\/$/, (end) => (end[0] === "A" ? "B/" : "A/"));
  for (const options of [{ path: "/" }, { path: wrongToken }, { headers: { host: `other.test:${url.port}` } }]) {
    expect(await get(options)).toMatchObject({ status: 403, body: "" });
  }
  expect((await get({ method: "POST" })).status).toBe(405);
  expect((await status()).status).toBe("running");
  release();
  await eventually(async () =>
    expect((await get({ headers: { "if-none-match": first.tag } })).body).toContain("Told:"),
  );
  await eventually(async () =>
    expect((await get({ headers: { "if-none-match": (await get()).tag } })).status).toBe(304),
  );
});
