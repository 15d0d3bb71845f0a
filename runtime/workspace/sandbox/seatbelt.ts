import { ANY, ANY_DEPTH, type Name, parseNames } from "../../../ir/common/glob.ts";
import type { WritePattern } from "../../../ir/writes/write-set.ts";
import { cannotStart, capture } from "../system/process.ts";
import { usableScratch } from "../system/watchdog.ts";
import { captureStartError, type Sandbox } from "./confinement.ts";

const PROGRAM = "/usr/bin/sandbox-exec";
const COULD_NOT_START = 71;

/** The sandbox of macOS. It matches paths itself, so programs write straight to the project. */
export async function seatbelt(): Promise<Sandbox> {
  const trial = profile({ cwd: "/var/empty", patterns: [], temporary: "/var/empty", network: false });
  const { exitCode, stderr } = await capture([PROGRAM, "-p", trial, "/usr/bin/true"]);
  if (exitCode !== 0) throw new Error(stderr.trim());
  return {
    scratch: usableScratch(),
    async run(argv, options, processes, { root: cwd, scope, network }, temporary) {
      const { onOutput, startError } = captureStartError(options);
      const rules = profile({ cwd, patterns: scope.patterns, temporary, network });
      const env = { ...options.env, TMPDIR: temporary };
      const exitCode = await processes.run([PROGRAM, "-p", rules, ...argv], { ...options, env, onOutput });
      if (exitCode !== COULD_NOT_START || !startError().startsWith("sandbox-exec:")) return exitCode;
      throw cannotStart(argv[0] ?? "", startError().replace(/^.*: /s, ""));
    },
  };
}

/** Of the rules that match, the last one counts. */
export function profile(of: { cwd: string; patterns: WritePattern[]; temporary: string; network: boolean }): string {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&")}"`;
  const root = escapeRegex(of.cwd);
  const rules = of.patterns.flatMap(({ glob }) => {
    const names = parseNames(glob);
    const [whole, folder] = [root + toRegex(names), root + toRegex(names.slice(0, -1))];
    const onTheWay = names.slice(1).map((_, at) => `(regex ${quoted(`^${root}${toRegex(names.slice(0, at + 1))}$`)})`);
    return [
      // The second is the neighbour that `sed -i` writes and then renames.
      `(allow file-write* (regex ${quoted(`^${whole}(/.*)?$`)}) (regex ${quoted(`^${folder}/\\.![0-9]+![^/]+$`)}))`,
      ...onTheWay.map((path) => `(allow file-write-create (require-all (vnode-type DIRECTORY) ${path}))`),
    ];
  });
  return [
    "(version 1) (allow default) (deny file-write*)",
    ...rules,
    `(deny file-write* (regex ${quoted(`^${root}(/.*)?/\\.([Gg][Ii][Tt]|[Pp][Ii])(/.*)?$`)}))`,
    `(allow file-write* (subpath ${quoted(of.temporary)}) (regex "^/dev/(null|zero|stdout|stderr|fd/[0-9]+)$"))`,
    ...(of.network ? [] : ["(deny network*)"]),
  ].join("\n");
}

const escapeRegex = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

function toRegex(names: Name[]): string {
  const ofToken = (token: string | number) =>
    typeof token === "string" ? escapeRegex(token) : token === ANY ? "[^/]*" : "[^/]";
  return names.map((name) => (name === ANY_DEPTH ? "(/[^/]+)*" : `/${[...name].map(ofToken).join("")}`)).join("");
}
