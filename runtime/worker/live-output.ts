import { plainText } from "../contracts/plain-text.ts";

const KEPT_BYTES = 64 * 1024;
const LINE_BYTES = 2048;
const REPORT_EVERY_MS = 100;

/** The end of a running command's output, for those who watch it. */
export class LiveOutput {
  readonly #onLine: (line: string) => void;
  #chunks: Buffer[] = [];
  #size = 0;
  #timer: NodeJS.Timeout | undefined;

  /** `onLine` gets the last line that is not blank, at most ten times a second. */
  constructor(onLine: (line: string) => void) {
    this.#onLine = onLine;
  }

  readonly add = (data: Buffer): void => {
    this.#chunks.push(data);
    this.#size += data.length;
    if (this.#size > 2 * KEPT_BYTES) this.#end(KEPT_BYTES);
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      const lines = plainText(String(this.#end(LINE_BYTES))).split(/[\r\n]/);
      this.#onLine(lines.findLast((line) => line.trim())?.trim() ?? "");
    }, REPORT_EVERY_MS);
  };

  get text(): string {
    return plainText(String(this.#end(KEPT_BYTES)));
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  #end(bytes: number): Buffer {
    const kept = Buffer.concat(this.#chunks).subarray(-KEPT_BYTES);
    this.#chunks = [kept];
    this.#size = kept.length;
    return kept.subarray(-bytes);
  }
}
