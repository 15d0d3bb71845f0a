// Collects what a command prints: all of it, up to the limit on a result, or only its end.
import { LIMITS } from "../../../ir/common/limits.ts";
import { plainText } from "../../contracts/plain-text.ts";

const CUT = "[Only the end of the output is shown.]\n";

export class CommandOutput {
  readonly #tail: number | undefined;
  readonly #chunks: { stream: string; data: Buffer }[] = [];
  #printed = 0;
  #kept = 0;

  /** With `tail`, everything counts as standard output. */
  constructor(tail?: number) {
    this.#tail = tail;
  }

  /** False once there is too much. */
  add(stream: string, data: Buffer): boolean {
    this.#printed += data.length;
    if (!this.#tail && this.#printed > LIMITS.resultBytes) return false;
    this.#chunks.push({ stream: this.#tail ? "stdout" : stream, data });
    this.#kept += data.length;
    while (this.#tail && this.#kept - (this.#chunks[0]?.data.length ?? 0) >= this.#tail)
      this.#kept -= this.#chunks.shift()?.data.length ?? 0;
    return true;
  }

  /** Of one stream, or of both. */
  text(stream?: string): string {
    const bytes = Buffer.concat(
      this.#chunks.flatMap((chunk) => (chunk.stream === (stream ?? chunk.stream) ? [chunk.data] : [])),
    );
    if (!this.#tail || this.#printed <= this.#tail || bytes.length === 0) return plainText(String(bytes));
    // The cut may fall inside a character.
    return CUT + plainText(String(bytes.subarray(-this.#tail)).replace(/^\uFFFD{1,3}/, ""));
  }
}
