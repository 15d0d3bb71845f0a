import { existsSync, realpathSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { removeFolder } from "../system/files.ts";
import { isWithin } from "../system/paths.ts";
import { cannotStart, capture, type Processes, type SpawnOptions } from "../system/process.ts";
import { applyLayers } from "./apply-layers.ts";
import { type Confinement, captureStartError, type Sandbox, type SandboxSession } from "./confinement.ts";
import { type Layer, layerFolders, type Mounter, makeLayer, mountByItself, mountNatively } from "./layer.ts";

// `--new-session` is not needed: each program is started without a controlling terminal.
const ISOLATION = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent"];
const SYSTEM = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
const TEMPORARY = ["/tmp", "/var/tmp"];

/** Tries it for real, and rejects with what went wrong. A set of paths needs overlays too. */
export async function bubblewrap(overlays: boolean): Promise<Sandbox> {
  const { exitCode, stderr } = await capture(["bwrap", ...ISOLATION, ...SYSTEM, "true"]);
  if (exitCode !== 0) throw new Error(stderr.trim());
  if (!overlays) return sandboxIn(tmpdir(), mountNatively);
  const native = (await capture(["bwrap", "--help"])).stdout.includes("--overlay-src");
  const mount = native ? mountNatively : mountByItself;
  let problem: unknown;
  // Not every file system can hold an overlay's changes: a container's own cannot.
  for (const scratch of new Set([tmpdir(), "/var/tmp", "/dev/shm"])) {
    const failure = await tryOverlay(scratch, mount).catch((error: Error) => error);
    if (!failure) return sandboxIn(scratch, mount);
    problem ??= failure;
  }
  throw problem;
}

async function tryOverlay(scratch: string, mount: Mounter): Promise<void> {
  const folder = realpathSync(await mkdtemp(join(scratch, "ultra-trial-")));
  try {
    const lower = join(folder, "lower");
    await mkdir(join(lower, "old"), { recursive: true });
    await writeFile(join(lower, "old/file"), "");
    const { prefix, args } = mount([await makeLayer(lower, join(folder, "layer"))]);
    const replace = ["sh", "-c", 'rm -r "$0/old" && mkdir "$0/old"', lower];
    const view = [...SYSTEM, "--ro-bind", folder, folder, ...args];
    const { exitCode, stderr } = await capture([...prefix, "bwrap", ...ISOLATION, ...view, ...replace]);
    if (exitCode !== 0) throw new Error(`it cannot mount an overlay, which takes Linux 5.11: ${stderr.trim()}`);
  } finally {
    await removeFolder(folder);
  }
}

function sandboxIn(scratch: string, mount: Mounter): Sandbox {
  return async () => {
    const folder = realpathSync(await mkdtemp(join(scratch, "ultra-sandbox-")));
    await mkdir(join(folder, "tmp"));
    return new BubblewrapSession(folder, mount);
  };
}

/**
 * Mounts cannot express a glob, a file yet to be made, or the temporary neighbour that `sed -i` renames into place.
 * So the folders that hold the set get an overlay, and only changes within the set are taken from it afterwards.
 */
class BubblewrapSession implements SandboxSession {
  readonly #folder: string;
  readonly #mount: Mounter;
  #layers = 0;

  constructor(folder: string, mount: Mounter) {
    this.#folder = folder;
    this.#mount = mount;
  }

  async run(argv: string[], options: SpawnOptions, processes: Processes, confinement: Confinement): Promise<number> {
    const layers = await Promise.all(
      layerFolders(confinement).map((lower) => makeLayer(lower, join(this.#folder, String(this.#layers++)))),
    );
    const exitCode = await this.#confine(argv, options, processes, confinement, layers);
    const refusals = await applyLayers(layers, confinement, this.#mount);
    await Promise.all(layers.map(({ home }) => discard(home)));
    if (refusals === undefined) return exitCode;
    options.onOutput("stderr", Buffer.from(refusals));
    return exitCode || 1;
  }

  close(): Promise<void> {
    return discard(this.#folder);
  }

  async #confine(argv: string[], options: SpawnOptions, processes: Processes, within: Confinement, layers: Layer[]) {
    const { prefix, args } = this.#mount(layers);
    const temporary = TEMPORARY.filter((folder) => existsSync(folder) && !isWithin(within.cwd, realpathSync(folder)));
    const sandboxed = [
      ...[...prefix, "bwrap", ...ISOLATION, ...(within.network ? ["--share-net"] : []), ...SYSTEM],
      ...temporary.flatMap((folder) => ["--bind", join(this.#folder, "tmp"), realpathSync(folder)]),
      ...hiddenButNeeded(within, argv, options.env?.PATH).flatMap((path) => ["--ro-bind-try", path, path]),
      ...args,
      ...layers.flatMap(({ lower }) => ["--ro-bind-try", join(lower, ".git"), join(lower, ".git")]),
      ...["--chdir", within.cwd, "--json-status-fd", "3", "--", ...argv],
    ];
    let status = "";
    const { onOutput, startError } = captureStartError(options);
    const exitCode = await processes.run(sandboxed, {
      ...options,
      env: { ...options.env, TMPDIR: temporary[0] ?? "/dev/shm" },
      onStatus: (text) => (status += text),
      onOutput,
    });
    // Bubblewrap reports an exit code only for a program that it started.
    if (status.includes('"exit-code"') || options.signal?.aborted) return exitCode;
    const reason = startError().replace(/^bwrap: execvp .*: /s, "") || `the sandbox ended with status ${exitCode}`;
    const hint = /overlay|^mount:/.test(reason) ? ". Is a file system mounted below a folder of its `writes`?" : "";
    throw cannotStart(argv[0] ?? "", reason + hint);
  }
}

function discard(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true }).catch(() => removeFolder(folder));
}

/** The entries of the real temporary folders that hold the project, a program, or a path given as an argument. */
function hiddenButNeeded({ readable }: Confinement, argv: string[], searchPath = ""): string[] {
  const paths = [...readable, ...searchPath.split(delimiter), ...argv];
  const entries = paths.flatMap((path) => /^(\/(?:var\/)?tmp|\/dev\/shm)\/(?!\.\.?(\/|$))[^/]+/.exec(path)?.[0] ?? []);
  return [...new Set(entries)].filter((entry) => existsSync(entry));
}
