// One try at a request: sends it, passes its output on, and gives up on a provider that stays silent.
import type {
  AssistantMessage,
  AssistantMessageEventStream,
  SimpleStreamOptions,
  TranscriptContext,
} from "@earendil-works/pi-ai";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { type Classified, classify } from "./error-classes.ts";
import { LONGEST_TIMER_MS } from "./gate/gate.ts";
import type { Model, PiHost } from "./host.ts";
import { completeUsage } from "./meter.ts";
import { observing } from "./observe.ts";
import type { Observed } from "./provider-error.ts";

/** One call of Pi's for a response, which may take several tries. */
export interface Call {
  send: AgentSession["agent"]["streamFunction"];
  model: Model;
  context: TranscriptContext;
  options: SimpleStreamOptions;
  /** What Pi reads. It sees one response, however many tries there were. */
  output: AssistantMessageEventStream;
  hasStarted: boolean;
  /** How many milliseconds its tries may be open without output, and how many they have been. */
  silenceLimit: number;
  silence: number;
}

interface Hooks {
  /** May change the payload in place, after extensions have. */
  shape(payload: unknown): void;
  onStart(): void;
  onFirstOutput(): void;
}

interface Sent {
  response: AssistantMessage;
  failure?: Classified;
  hadOutput: boolean;
}

/** Keep-alives are no output, since Pi's adapters pass none on. */
export async function sendOnce(host: PiHost, call: Call, { onStart, onFirstOutput, shape }: Hooks): Promise<Sent> {
  const { send, model, context, options, output, silenceLimit } = call;
  const observed: Observed = {};
  const stall = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, stall.signal]) : stall.signal;
  const watch = (time: number) => setTimeout(() => stall.abort(), Math.min(time, LONGEST_TIMER_MS)).unref();
  let timer = watch(silenceLimit - call.silence);
  let quietSince = Date.now() - call.silence;
  let hadOutput = false;
  const onOutput = () => {
    quietSince = Date.now();
    if (hadOutput) return void timer.refresh();
    hadOutput = true;
    clearTimeout(timer);
    timer = watch(silenceLimit);
    onFirstOutput();
  };

  const onPayload: SimpleStreamOptions["onPayload"] = async (built, to) => {
    const payload = (await options.onPayload?.(built, to)) ?? built;
    shape(payload);
    return payload;
  };

  let response: AssistantMessage;
  try {
    const stream = await send(model, context, {
      ...options,
      ...observing(model.api, options, observed),
      onPayload,
      signal,
      maxRetries: 0,
    });
    for await (const event of stream) {
      if (event.type === "start") onStart();
      if (event.type === "done" || event.type === "error" || (event.type === "start" && call.hasStarted)) continue;
      call.hasStarted = true;
      output.push(event);
      if (event.type !== "start") onOutput();
    }
    response = await stream.result();
  } finally {
    clearTimeout(timer);
  }
  call.silence = stall.signal.aborted ? silenceLimit : Date.now() - quietSince;
  completeUsage(host, model, context, response);

  if (stall.signal.aborted && !options.signal?.aborted) {
    const text = `The provider sent no output for ${silenceLimit / 1000} s, twice Pi's setting httpIdleTimeoutMs.`;
    return {
      response: { ...response, stopReason: "error", errorMessage: text },
      failure: { kind: "outage", text },
      hadOutput,
    };
  }
  return {
    response,
    failure: response.stopReason === "error" ? classify(host, response, observed) : undefined,
    hadOutput,
  };
}
