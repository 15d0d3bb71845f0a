// A run's screen in Pi's overlay, with the keys that Pi adds to it.
import type { RunRecord } from "../../runtime/contracts/record.ts";
import type { LiveRun } from "../project/live-run.ts";
import type { Project } from "../project/project.ts";
import { RunScreen } from "../screens/run-screen.ts";
import type { Action, Overlay } from "../screens/screen.ts";
import { keptSource, saveAction } from "./save.ts";
import { resumeHint } from "./shared/answer.ts";
import type { Call } from "./shared/session.ts";

type Subject = { live: LiveRun; closeAtEnd?: boolean; isGuest?: boolean } | { record: RunRecord };

export function runScreen({ session }: Call, project: Project, overlay: Overlay, subject: Subject): RunScreen {
  const { runId } = "live" in subject ? subject.live : subject.record;
  const asking = () => [...session.asking].find((one) => one.runId === runId && one.count > 0);
  const answer: Action = { letter: "a", name: () => asking() && "answer", run: () => void asking()?.reopen() };
  const actions = [answer, saveAction(project, keptSource(project, runId))];
  return new RunScreen(overlay, { ...subject, resume: resumeHint({ runId }), actions });
}
