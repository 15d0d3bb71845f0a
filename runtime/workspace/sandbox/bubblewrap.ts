// The sandbox of Linux. Mounts cannot express a glob, a file yet to be made, or the temporary neighbour that `sed -i`
// renames into place. So the tree gets an overlay, and only the changes within the set are taken from it afterwards.
import { existsSync, realpathSync } from "node:fs";
import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { delimiter, dirname, join, relative } from "node:path";
import { removeFolder } from "../system/files.ts";
import { isWithin } from "../system/paths.ts";
import { asPause, diskFull, NO_SPACE } from "../system/pause.ts";
import { cannotStart, capture } from "../system/process.ts";
import { scratchFolders, usableScratch } from "../system/watchdog.ts";
import { type Confinement, captureStartError, type Sandbox, SandboxFailure } from "./confinement.ts";
import { type Mounter, makeLayer, mountByItself, mountNatively } from "./layer.ts";

// `--new-session` is not needed: each program is started without a controlling terminal.
const ISOLATION = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent"];
const SYSTEM = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
const TEMPORARY = ["/tmp", "/var/tmp"];

/** Tries it for real, and rejects with what went wrong. A set of paths needs overlays too. */
export async function bubblewrap(overlays: boolean): Promise<Sandbox> {
  const { exitCode, stderr } = await capture(["bwrap", ...ISOLATION, ...SYSTEM, "true"]);
  if (exitCode !== 0) throw new Error(stderr.trim());
  if (!overlays) return sandboxIn(usableScratch());
  const native = (await capture(["bwrap", "--help"])).stdout.includes("--overlay-src");
  const mount = native ? mountNatively : mountByItself;
  let problem: unknown;
  // Not every file system can hold an overlay's changes: a container's own cannot.
  for (const scratch of scratchFolders()) {
    const failure = await tryOverlay(scratch, mount).catch((error: Error) => error);
    if (!failure) return sandboxIn(realpathSync(scratch), mount);
    problem = asPause(failure) ?? problem ?? failure;
  }
  throw problem;
}

/** Whether an overlay can keep its changes in this folder. */
export function holdsOverlays(folder: string, mount: Mounter): Promise<boolean> {
  return tryOverlay(folder, mount).then(
    () => true,
    () => false,
  );
}

async function tryOverlay(scratch: string, mount: Mounter): Promise<void> {
  const folder = realpathSync(await mkdtemp(join(scratch, "ultra-trial-")));
  try {
    const lower = join(folder, "lower");
    await mkdir(join(lower, "old"), { recursive: true });
    await writeFile(join(lower, "old/file"), "");
    const { prefix, args } = mount([makeLayer(lower, join(folder, "layer"))]);
    const replace = ["sh", "-c", 'rm -r "$0/old" && mkdir "$0/old"', lower];
    const view = [...SYSTEM, "--ro-bind", folder, folder, ...args];
    const { exitCode, stderr } = await capture([...prefix, "bwrap", ...ISOLATION, ...view, ...replace]);
    if (exitCode !== 0) throw new Error(`it cannot mount an overlay, which takes Linux 5.11: ${stderr.trim()}`);
  } finally {
    await removeFolder(folder);
  }
}

function sandboxIn(scratch: string, mount?: Mounter): Sandbox {
  return {
    scratch,
    mount,
    async run(argv, options, processes, within, temporary) {
      const { prefix, args } = treeMounts(within, mount);
      const hidden = TEMPORARY.filter((folder) => existsSync(folder) && !isWithin(within.root, realpathSync(folder)));
      const confined = () => [
        ...[...ISOLATION, ...(within.network ? ["--share-net"] : []), ...SYSTEM],
        ...hidden.flatMap((folder) => ["--bind", temporary, realpathSync(folder)]),
        ...hiddenButNeeded(within, argv, options.env?.PATH).flatMap((path) => ["--ro-bind-try", path, path]),
      ];
      const sandboxed = [
        ...[...prefix, "bwrap", ...(within.unconfined ? ["--dev-bind", "/", "/"] : confined()), ...args],
        ...["--chdir", seenAt(within, within.cwd), "--json-status-fd", "3", "--", ...argv],
      ];
      let status = "";
      const { onOutput, startError } = captureStartError(options);
      const exitCode = await processes.run(sandboxed, {
        ...options,
        env: within.unconfined ? options.env : { ...options.env, TMPDIR: hidden[0] ?? "/dev/shm" },
        onStatus: (text) => (status += text),
        onOutput,
      });
      // Bubblewrap reports an exit code only for a program that it started.
      if (status.includes('"exit-code"') || options.signal?.aborted) return exitCode;
      throw startFailure(argv[0] ?? "", startError() || `the sandbox ended with status ${exitCode}`);
    },
  };
}

/** Where the program sees a real path of its tree. */
function seenAt({ mounts }: Confinement, path: string): string {
  return mounts ? join(mounts.project, relative(mounts.root, path)) : path;
}

function treeMounts(within: Confinement, mount: Mounter | undefined): ReturnType<Mounter> {
  const { mounts, unconfined } = within;
  const own = within.layers.map((layer) => ({ ...layer, at: seenAt(within, layer.lower) }));
  const borrowed = mounts?.overlays.map((overlay) => ({ ...overlay, upper: join(overlay.home, "upper") })) ?? [];
  const { prefix, args } = mount?.([...own, ...borrowed]) ?? { prefix: [], args: [] };
  const bind = unconfined ? "--bind-try" : "--ro-bind-try";
  // An unconfined program shares the real `.git`, where git's own locks keep programs apart.
  const gits = own.flatMap(({ lower, at }) => [bind, join(lower, ".git"), join(at, ".git")]);
  if (!mounts) return { prefix, args: [...args, ...gits] };
  const { root, project, files, lenders } = mounts;
  return {
    prefix,
    args: [
      // Siblings' files, which may be shared, and its own, which it must reach through any overlay.
      ...["--ro-bind", dirname(root), dirname(root), bind, root, project, ...args, ...gits],
      ...files.flatMap(({ source, at }) => ["--ro-bind", source, at]),
      ...["--tmpfs", lenders.folder, ...lenders.links.flatMap(({ source, at }) => [bind, source, at])],
    ],
  };
}

function startFailure(program: string, complaint: string): Error {
  const reason = complaint.replace(/^bwrap: execvp .*: /s, "");
  if (reason !== complaint) return cannotStart(program, reason);
  if (NO_SPACE.test(reason)) return diskFull(reason);
  const hint = /overlay|^mount:/.test(reason) ? ". Is a file system mounted below a folder of its `writes`?" : "";
  const { message } = cannotStart(program, reason + hint);
  return /^(bwrap|mount):/.test(reason) ? new SandboxFailure(message) : new Error(message);
}

/** The entries of the real temporary folders that hold the project, a program, or a path given as an argument. */
function hiddenButNeeded({ readable }: Confinement, argv: string[], searchPath = ""): string[] {
  const paths = [...readable, ...searchPath.split(delimiter), ...argv];
  const entries = paths.flatMap((path) => /^(\/(?:var\/)?tmp|\/dev\/shm)\/(?!\.\.?(\/|$))[^/]+/.exec(path)?.[0] ?? []);
  return [...new Set(entries)].filter((entry) => existsSync(entry));
}
