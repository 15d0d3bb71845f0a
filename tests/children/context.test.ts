import { describe, expect, it } from "vitest";
import { toPattern } from "../../ir/writes/entries.ts";
import { COUNT, setUp } from "./harness.ts";
import { extension, tool } from "./sources.ts";

const skill = (name) => `---\nname: ${name}\ndescription: About ${name}\n---\nSteps`;

describe("what a child is told", () => {
  it("has the same system prompt and tools as its siblings, and its own assignment last", async () => {
    const { run, server } = await setUp(() => ({ submit: { count: 1 } }));
    const step = { schema: COUNT, role: { name: "auditor", instructions: "Trust nothing." } };
    await run({ ...step, job: { id: "work/0", prompt: "/first {one}", summary: "Label one" } });
    await run({ ...step, job: { id: "work/1", prompt: "Second" } });
    const [first, second] = server.requests;
    expect(first.system).toContain("Trust nothing.");
    expect(second.system).toBe(first.system);
    expect(second.body.tools).toEqual(first.body.tools);
    expect(first.prompt).toMatch(/\n\/first \{one\}$/);
    expect(JSON.stringify(first.body)).not.toContain("Label one");
  });

  it.each([undefined, "Be a poet."])("leaves out Pi's own documentation (SYSTEM.md: %s)", async (custom) => {
    const { run, server } = await setUp(undefined, { files: custom ? { "agent/SYSTEM.md": custom } : {} });
    await run({ tools: ["read"] });
    const [{ system }] = server.requests;
    expect(system).not.toMatch(/<docs>|Pi documentation/);
    expect(system).toMatch(custom ? /^Be a poet\.\n\n<addendum>/ : /<tools>\n- read: .*<\/rules>\n\n<addendum>/s);
  });

  it("includes its write set and the author's sentence on ownership", async () => {
    const { run, server } = await setUp();
    const writes = { kind: "paths", patterns: [toPattern(["docs/*.md"]), toPattern([{ inserted: "src/a b.ts" }])] };
    await run({ tools: ["edit"], job: { writes, writeIsolation: "Each agent owns one file." } });
    expect(server.requests[0].prompt).toMatch(/Each agent owns one file\..*"docs\/\*\.md"\n- "src\/a b\.ts"/s);
  });

  it.each([[[]], [["grep"]], [["bash", "read", "write"]]])("offers exactly the tools %j", async (tools) => {
    const { run, server } = await setUp();
    await run({ tools });
    expect(server.requests[0].tools).toEqual(tools);
  });

  it.each([true, false])("has context files and skills, the project's skills only with trust (%s)", async (trusted) => {
    const files = {
      "project/AGENTS.md": "Indent with tabs.",
      "agent/skills/mine/SKILL.md": skill("mine"),
      "project/.pi/skills/theirs/SKILL.md": skill("theirs"),
    };
    const { run, server } = await setUp(undefined, { files, trusted });
    await run();
    const [{ system }] = server.requests;
    expect(system).toContain("Indent with tabs.");
    expect(system).toContain("About mine");
    expect(system.includes("About theirs")).toBe(trusted);
  });

  it("has the skills that an extension adds as it starts", async () => {
    const adds = `pi.on("resources_discover", ({ cwd }) => ({ skillPaths: [cwd + "/../extra"] }));`;
    const files = { "extra/late/SKILL.md": skill("late"), "agent/extensions/adds.js": extension(adds) };
    const { run, server } = await setUp(undefined, { files });
    await run();
    expect(server.requests[0].system).toContain("About late");
  });

  it("has no skill of Ultra's, or of another package that starts agents", async () => {
    const packaged = (name, source) => ({
      [`${name}/package.json`]: { name },
      [`${name}/extensions/main.js`]: source,
      [`${name}/skills/${name}/SKILL.md`]: skill(name),
    });
    const { run, server } = await setUp(undefined, {
      pi: { packages: ["../pi-ultra", "../crew", "../notes"] },
      files: {
        ...packaged("pi-ultra", `throw new Error("Ultra was loaded");`),
        ...packaged("crew", extension(tool("subagent"))),
        ...packaged("notes", extension(tool("note"))),
      },
    });
    await run();
    expect(server.requests[0].system.match(/About [\w-]+/g)).toEqual(["About notes"]);
  });
});
