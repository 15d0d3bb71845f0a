import { CURSOR } from "./editor.ts";

/** Characters of two code units, and escapes, which make offsets in a string differ from those in the file. */
export const AWKWARD = String.raw`😀𝒳 \"q\" \n\u00e9\ud83d\ude00 \\ `;

export const TRIAGE = `{
  "name": "triage",
  "args": { "params": { "area": { "type": "string", "default": "src", "description": "Where to *look*." } } },
  "schemas": {
    "Bug": {
      "type": "object",
      "required": ["file", "level"],
      "properties": { "file": { "type": "string" }, "level": { "enum": ["minor", "major"] }, "first seen": { "type": "string" } }
    },
    "Bugs": {
      "type": "object",
      "required": ["bugs", "done"],
      "properties": { "bugs": { "type": "array", "maxItems": 4, "items": { "$ref": "#/schemas/Bug" } }, "done": { "type": "boolean" } }
    }
  },
  "phases": [
    { "id": "scan", "kind": "single",
      "step": { "summary": "Scan", "prompt": "${AWKWARD}Look in {args.area}.", "schema": "Bugs" } },
    { "id": "probe", "kind": "fanout", "over": "{scan.result.bugs | where level == 'major'}",
      "step": { "summary": "Probe", "prompt": "${AWKWARD}Study {item.file}, as in import { x }.", "schema": "Bug" } }
  ],
  "return": { "note": "${AWKWARD}{scan.result.done}", "found": "{probe.results}", "lost": "{probe.failures}" }
}
`;

/** Puts the cursor where the mark stands in a piece of the text. */
export function marked(piece, text = TRIAGE) {
  return edited(piece.replace(CURSOR, ""), piece, text);
}

export function edited(old, replacement, text = TRIAGE) {
  if (!text.includes(old)) throw new Error(`The fixture has no ${old}`);
  return text.replace(old, () => replacement);
}

export function callee(parameter = "topic") {
  return `{ "name": "lookup", "description": "Looks a topic up.",
  "args": { "params": { "${parameter}": { "type": "string" } } },
  "phases": [{ "id": "read", "kind": "single", "step": { "summary": "Read", "prompt": "😀 {args.${parameter}}" } }],
  "return": { "notes": "{read.result}" } }`;
}

export const CALLER = `{ "name": "outer",
  "phases": [{ "id": "ask", "kind": "single", "step": { "summary": "😀", "workflow": "lookup", "args": { "topic": "x" } } }],
  "return": "{ask.result.notes}" }`;

export const SAVED = ".pi/ultra/workflows";
