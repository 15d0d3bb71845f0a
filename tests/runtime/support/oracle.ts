import { hash } from "node:crypto";

/**
 * What comes of each piece of work, for Ultra and for the reference model alike. It depends only on the seed, the
 * prompt or argument, and which voter or fallback it is. Work without a `result` is dropped with `code`.
 * If it may write, `changes` says that it does, and `clashes` that its worktree cannot be applied.
 */
export function oracle({ seed, failureRate }) {
  return ({ id, text, command, question, approval }) => {
    const bytes = hash("sha256", `${seed} ${text} ${id.split("#").slice(1)}`, "buffer");
    if (!question && bytes[0] / 256 < failureRate)
      return { code: command || bytes[1] % 2 ? "session" : "transport", changes: bytes[8] % 4 === 0 };
    const ok = bytes[1] % 4 > 0;
    if (approval) return { result: { approved: ok, note: null } };
    const xs = [...bytes.subarray(4, 4 + (bytes[2] % 3))].map((byte) => "abcd"[byte % 4]);
    return {
      result: command ? { ok, exitCode: ok ? 0 : 1, stdout: xs.join("\n"), stderr: "", lines: xs } : { ok, xs },
      changes: bytes[8] % 3 > 0,
      clashes: bytes[3] / 256 < failureRate,
    };
  };
}
