import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { notesOn, SURVEY } from "../cli/workflows.ts";
import { type Place, ROOT, start } from "../support/cli.ts";
import { call, type ModelServer, startModelServer } from "../support/model-server.ts";
import { createScratch, PI_CLI, type Scratch } from "../support/pi.ts";

let server: ModelServer;
const scratches: Scratch[] = [];
let checkout: string;
let tarball: string;

function freshScratch(): Scratch {
  const scratch = createScratch(server);
  scratch.write("agent/ultra/workflows/survey.json", SURVEY);
  scratches.push(scratch);
  return scratch;
}

/** A scratch environment in which npm has the person's registry and cache, and none of this checkout's programs. */
function withNpm({ cwd, env }: Place): Place {
  const inherited = Object.entries(process.env).filter(([name]) =>
    /^(npm_config_(registry|cache|userconfig|globalconfig|nodedir)|(https?|no)_proxy|NODE_EXTRA_CA_CERTS)$/i.test(name),
  );
  const config = (key) => execFileSync("npm", ["config", "get", key], { encoding: "utf8" }).trim();
  const PATH = env.PATH.split(delimiter).filter((folder) => !folder.includes("node_modules"));
  const npm = {
    npm_config_userconfig: config("userconfig"),
    npm_config_cache: config("cache"),
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
  };
  return { cwd, env: { ...env, ...Object.fromEntries(inherited), ...npm, PATH: PATH.join(delimiter) } };
}

async function succeed(argv: string[], place: Place): Promise<string> {
  const { status, stdout, stderr } = await start(argv, place).ended;
  expect(status, `${argv.join(" ")}\n${stdout}\n${stderr}`).toBe(0);
  return stdout;
}

beforeAll(async () => {
  server = await startModelServer((request) => {
    if (!request.tools.includes("run_workflow")) return notesOn(request);
    return request.turn === 1 ? call("run_workflow", { name: "survey", args: { topics: ["ants"] } }) : request.last;
  });
  const scratch = freshScratch();
  checkout = join(scratch.root, "pi-ultra");
  const files = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: ROOT,
    encoding: "utf8",
  });
  for (const file of files.split("\0").filter((name) => name && existsSync(join(ROOT, name)))) {
    cpSync(join(ROOT, file), join(checkout, file));
  }
  const place = withNpm({ cwd: checkout, env: scratch.env });
  const commit = "git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm All";
  await succeed(["sh", "-c", `${commit} && git update-server-info`], place);
  symlinkSync(join(ROOT, "node_modules"), join(checkout, "node_modules"));
  await succeed(["npm", "pack"], place);
  tarball = join(
    checkout,
    readdirSync(checkout).find((name) => name.endsWith(".tgz")),
  );
});

afterAll(async () => {
  await server.close();
  for (const scratch of scratches) scratch.remove();
});

test("npm start checks, plans and dry-runs a workflow on one screen, with no credentials", async () => {
  const bare = createScratch();
  scratches.push(bare);
  const output = await succeed(["npm", "start"], withNpm({ cwd: checkout, env: bare.env }));
  expect(output).toMatch(/unisolated-writes.*writing only its file.*port: partial \(dry run\)/s);
  expect(output.split("\n").length).toBeLessThan(40);
});

test("npm install -g in a fresh clone gives commands that run a workflow on Pi", async () => {
  const scratch = freshScratch();
  const [clone, prefix] = [join(scratch.root, "clone"), join(scratch.root, "prefix")];
  await succeed(["git", "clone", "--quiet", checkout, clone], scratch);
  await succeed(
    ["npm", "install", "-g", "."],
    withNpm({ cwd: clone, env: { ...scratch.env, npm_config_prefix: prefix } }),
  );
  expect(await succeed([join(prefix, "bin", "ultra"), "run", "survey", "ants"], scratch)).toContain("Notes on ants");
});

describe.each([
  ["a tarball", () => tarball],
  ["a git URL", () => `git+${pathToFileURL(checkout)}`],
])("after npm install of %s", (_source, spec) => {
  let scratch: Scratch;
  const bin = (name) => join(scratch.cwd, "node_modules", ".bin", name);

  beforeAll(async () => {
    scratch = freshScratch();
    scratch.write("project/package.json", { private: true, type: "module" });
    await succeed(["npm", "install", spec()], withNpm(scratch));
  });

  test("the commands check the bundled workflows and run one on Pi", async () => {
    expect(await succeed([bin("ultra-lint"), "--strict", "review"], scratch)).toContain("no problems");
    const outcome = JSON.parse(await succeed([bin("ultra"), "run", "survey", "ants", "--json"], scratch));
    expect(outcome.value.notes).toEqual(["Notes on ants"]);
  });

  test("the library has types, and runs", async () => {
    const program = `import { type RunRecord, run } from "pi-ultra";
      const record: RunRecord = await run("survey", { args: { topics: ["bees"] } });
      // @ts-expect-error
      record.status === "splendid";
      console.log(JSON.stringify(record.value));`;
    scratch.write("project/main.ts", program);
    const tsc = [process.execPath, join(ROOT, "node_modules", "typescript", "bin", "tsc")];
    await succeed([...tsc, "--noEmit", "--strict", "--module", "nodenext", "--types", "node", "main.ts"], scratch);
    expect(await succeed([process.execPath, "main.ts"], scratch)).toContain("Notes on bees");
  });
});

describe("after pi install, Pi's model runs a workflow", () => {
  async function expectInstalled(source: string) {
    const scratch = freshScratch();
    await succeed([process.execPath, PI_CLI, "install", source], withNpm(scratch));
    const { status, stdout, stderr } = await start([process.execPath, PI_CLI, "-p", "Survey the ants."], scratch).ended;
    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
    expect(stdout).toMatch(/survey: completed.*Notes on ants/s);
  }

  test("from a folder", () => expectInstalled(checkout));

  test("from a tarball", () => expectInstalled(`npm:pi-ultra@file:${tarball}`));

  test("from a git URL", async () => {
    const git = createServer(({ url }, response) => {
      const file = join(
        checkout,
        ".git",
        new URL(url, "http://127.0.0.1").pathname.replace(/^\/team\/pi-ultra(\.git)?/, ""),
      );
      if (existsSync(file)) response.end(readFileSync(file));
      else response.writeHead(404).end();
    });
    await once(git.listen(0, "127.0.0.1"), "listening");
    await expectInstalled(`http://127.0.0.1:${git.address().port}/team/pi-ultra.git`).finally(() => git.close());
  });
});
