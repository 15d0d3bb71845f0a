import type * as Tui from "@earendil-works/pi-tui";
import type { Keybinding } from "@earendil-works/pi-tui";
import type { Canvas } from "../render/progress-text.ts";

/** A key and what it does, such as `q hide`. */
export type Hint = string;

export interface Screen {
  title(): string;
  /** At most `height` lines that fit the canvas. */
  lines(canvas: Canvas, height: number): string[];
  /** The keys that work now, most needed first. */
  keys(): Hint[];
  input(key: Key): void;
  /** It changes by itself, so it is drawn again without a key. */
  isAnimated?(): boolean;
  isTyping?(): boolean;
}

export interface Key {
  data: string;
  /** The character that it types, however the terminal encodes it. */
  letter: string;
  is(binding: Keybinding): boolean;
}

/** What a screen may do to the overlay that shows it. */
export interface Overlay {
  tui: typeof Tui;
  push(screen: Screen): void;
  /** Closes this screen if it is the one shown. Closing the last screen closes the overlay. */
  back(from: Screen): void;
  /** In Pi, `typed` goes into the editor, for the person to finish and send. */
  close(typed?: string): void;
  redraw(): void;
}

/** How far a key moves a selection or a view. */
export function movement(key: Key, page: number): number {
  const moves: [Keybinding, number][] = [
    ["tui.select.up", -1],
    ["tui.select.down", 1],
    ["tui.select.pageUp", -page],
    ["tui.select.pageDown", page],
    ["tui.editor.cursorLineStart", Number.NEGATIVE_INFINITY],
    ["tui.editor.cursorLineEnd", Number.POSITIVE_INFINITY],
  ];
  return moves.find(([binding]) => key.is(binding))?.[1] ?? 0;
}

/** A key that the program around a screen adds to it. A text that it gives is shown as the outcome. */
export interface Action {
  letter: string;
  /** Absent while the key does nothing. */
  name(): string | undefined;
  run(): string | undefined;
}

export function hintsOf(actions: Action[]): Hint[] {
  return actions.flatMap(({ letter, name }) => (name() ? `${letter} ${name()}` : []));
}

export function actionFor(key: Key, actions: Action[]): Action | undefined {
  return actions.find(({ letter, name }) => letter === key.letter && name());
}

export function clamp(value: number, most: number): number {
  return Math.max(0, Math.min(value, most));
}

/** The first row to show, moved no further than keeps the selected row in sight. */
export function scrolled(top: number, selected: number, rows: number, height: number): number {
  return clamp(Math.max(Math.min(top, selected - 1), selected - height + Math.min(2, height)), rows - height);
}

export function pointer(selected: boolean, { paint }: Canvas): string {
  return selected ? paint("accent", "›") : " ";
}

export function rule({ paint, width }: Canvas, note?: string): string {
  return paint("muted", (note ? ` ${note} ──` : "").padStart(width, "─"));
}

export function filled(lines: string[], height: number): string[] {
  return Array.from({ length: Math.max(0, height) }, (_, index) => lines[index] ?? "");
}
