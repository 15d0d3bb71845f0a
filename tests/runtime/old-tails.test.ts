import { expect, test } from "vitest";
import { withoutOldTails } from "../../runtime/report/old-tails.ts";
import { agent, phase, run } from "../extension/views.ts";

function recordWith(transcriptTail, more = {}) {
  const problem = { code: "transport", message: "400", retryable: false, transcriptTail };
  const failures = [{ agentId: "a/0", ...problem }];
  return run([phase("a", "dropped", [agent("a/0", "dropped", { problem, ...more })], { failures })], {
    value: { failures },
  });
}

test.each(['user: Go\ncall: read {"path":".env"}\nresult: TOKEN=1\nerror: 400', "EN=0\nTOKEN=1\nassistant: Hm."])(
  "a stored tail that holds what a tool returned is left out everywhere: %j",
  (tail) => {
    const shown = withoutOldTails(recordWith(tail));
    expect(JSON.stringify(shown)).not.toContain("TOKEN");
    expect(shown.value.failures).toEqual([{ agentId: "a/0", code: "transport", message: "400", retryable: false }]);
  },
);

test("today's tails and a command's output stay", () => {
  const command = recordWith("npm ERR!", { form: "command", model: undefined });
  for (const record of [recordWith("user: Go\ntool: read was called"), command])
    expect(withoutOldTails(record)).toBe(record);
});
