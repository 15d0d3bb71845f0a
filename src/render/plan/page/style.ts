import { CARD } from "./layout.ts";

export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f7f9, #0e1116); --surface: light-dark(#fff, #171b22); --sunken: light-dark(#f1f3f6, #0e1116);
  --text: light-dark(#1a1f29, #e6e9ef); --muted: light-dark(#5a6474, #9aa4b4);
  --border: light-dark(#dce0e7, #2b323d); --line: light-dark(#8691a3, #6c778a);
  --violet: light-dark(#5b46d9, #a99bff); --teal: light-dark(#08746d, #4fd1c5); --blue: light-dark(#1762c9, #6cb0ff);
  --amber: light-dark(#8f5600, #f0b44c); --red: light-dark(#c22a36, #ff8088); --green: light-dark(#16753a, #5dd088);
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, monospace;
}
:root[data-theme=light] { color-scheme: light; }
:root[data-theme=dark] { color-scheme: dark; }
* { box-sizing: border-box; }
body {
  margin: 0; padding: 0; display: grid; grid-template-columns: minmax(0, 1fr) clamp(340px, 33vw, 540px);
  background: var(--page); color: var(--text); font: 14px/1.5 system-ui, sans-serif; overflow-wrap: anywhere;
}
button { padding: 0; border: 0; background: none; color: inherit; font: inherit; text-align: left; cursor: pointer; }
:focus-visible { outline: 2px solid var(--blue); outline-offset: 2px; }
h1 { margin: 0; font-size: 26px; line-height: 1.2; letter-spacing: -.02em; }
h2 { margin: 0 0 8px; font-size: 17px; }
h3, .band, th, .eyebrow { color: var(--muted); font-size: 11px; font-weight: 650; letter-spacing: .07em; text-transform: uppercase; }
h3 { margin: 20px 0 6px; }
p { margin: 6px 0; }
ul { margin: 0; padding: 0; list-style: none; }
code, pre { font: 12px/1.55 var(--mono); }
pre { margin: 6px 0; padding: 10px 12px; border-radius: 8px; background: var(--sunken); white-space: pre-wrap; }
mark { border-radius: 3px; background: color-mix(in srgb, var(--violet) 14%, transparent); color: var(--violet); }
.hint, .kind, .about { color: var(--muted); }
.hint { font-size: 12.5px; }
.link { color: var(--blue); font-weight: 550; }
.link:hover { text-decoration: underline; }
.defs { position: absolute; width: 0; height: 0; }

main { padding: 24px 28px; }
main section, .part > h2 { margin-top: 24px; }
.lost main::before { content: "The run can no longer be reached. This is its last known state."; display: block; margin-bottom: 12px; color: var(--red); }
p, pre, li, dd, td, h1, summary, .summary { unicode-bidi: plaintext; }
[hidden] { display: none !important; }
header { position: relative; }
#theme { position: absolute; top: 0; right: 0; padding: 3px 10px; border: 1px solid var(--border); border-radius: 7px; color: var(--muted); font-size: 12px; }
.about { max-width: 90ch; }
.figures, .legend { display: flex; flex-wrap: wrap; gap: 6px; align-items: center; }
.figures { margin-top: 10px; }
.figures li, .status { padding: 2px 11px; border: 1px solid var(--border); border-radius: 99px; background: var(--surface); font-size: 13px; font-weight: 550; }
.figures .status, .status { border-color: transparent; background: color-mix(in srgb, var(--tone) 14%, transparent); color: var(--tone); }
.notes li { margin-top: 8px; padding: 5px 12px; border-left: 3px solid #eda72c; border-radius: 0 7px 7px 0; background: #eda72c1f; font-size: 13px; }
.legend { gap: 4px 18px; margin-bottom: 8px; color: var(--muted); font-size: 12px; }
.legend li { display: flex; gap: 6px; align-items: center; }

.canvas {
  overflow: auto; padding: 10px 0; border: 1px solid var(--border); border-radius: 12px; outline: 0;
  background: radial-gradient(var(--border) 1px, transparent 1px) 0 0 / 20px 20px;
}
.by-graph { position: relative; margin: 0 auto; }
.by-graph > svg { position: absolute; width: 1px; height: 1px; overflow: visible; pointer-events: none; }
.by-graph .card { position: absolute; width: ${CARD.width}px; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(240px, 1fr)); gap: 14px; padding: 4px 16px 10px; }
.cards:nth-child(n + 8) { content-visibility: auto; contain-intrinsic-size: auto 5000px; }
.band { grid-column: 1 / -1; margin-bottom: -8px; }
.line { fill: none; stroke: var(--ink); stroke-width: 1.6; stroke-linecap: round; }
marker path { fill: var(--ink); }
.data { --ink: var(--line); --head: url(#arrow-data); }
.stream { --ink: var(--blue); --head: url(#arrow-stream); }
.failures { --ink: var(--red); --head: url(#arrow-failures); }
.condition { --ink: var(--amber); --head: url(#arrow-condition); }
.order { --ink: var(--line); --head: url(#arrow-order); }
.line.stream { stroke-width: 3; }
.line.failures, .line.condition { stroke-dasharray: 6 5; }
.line.order { stroke-dasharray: 1 5; }
.edge { marker-end: var(--head); }
.by-graph.lit .edge:not(.lit) { opacity: .55; }
.by-stage .card.lit { outline: 2px dashed var(--blue); outline-offset: -1px; }

.card {
  display: grid; grid-template-columns: minmax(0, 1fr); align-content: space-between;
  height: ${CARD.height}px; padding: 10px 12px; scroll-margin: 40px;
  border: 1px solid var(--edge); border-radius: 10px; background: var(--surface); white-space: nowrap;
  --edge: color-mix(in srgb, var(--tone) 42%, var(--border)); box-shadow: 0 1px 3px #0000001a;
}
.card.repeat { outline: 1px dashed var(--edge); outline-offset: 3px; }
.card.fanout { box-shadow: 4px 4px 0 -1px var(--surface), 4px 4px 0 0 var(--edge), 8px 8px 0 -1px var(--surface), 8px 8px 0 0 var(--edge); }
.card:hover { --edge: var(--tone); }
.card[aria-current] { outline: 2px solid var(--tone); outline-offset: -1px; }
.card:focus-visible { outline: 3px solid var(--blue); outline-offset: -1px; }
.card.runs-no, .card.skipped, .card.unreached { border-style: dashed; background: var(--page); color: var(--muted); }
.title { display: flex; gap: 7px; align-items: center; }
.title svg { flex: none; width: 15px; height: 15px; fill: none; stroke: var(--tone); stroke-width: 1.6; stroke-linejoin: round; stroke-linecap: round; }
.title b, .summary, .marks { overflow: hidden; text-overflow: ellipsis; }
.size { margin-left: auto; color: var(--tone); font-size: 12px; font-weight: 600; }
.summary { color: var(--muted); font-size: 12.5px; }
.mark { margin-right: 4px; padding: 2px 7px; border-radius: 5px; background: color-mix(in srgb, currentColor 11%, transparent); color: var(--muted); font-size: 11px; font-weight: 550; }
.mark:is([data-mark=when], [data-mark=require]) { color: var(--amber); }
.mark:is([data-mark="may write"], [data-mark="writes paths"], [data-mark=unconfined]) { color: var(--red); }

.prompt { --tone: var(--violet); }
.ask { --tone: var(--amber); }
.command, .value, .apply { --tone: var(--teal); }
.call, .block, .running { --tone: var(--blue); }
.completed { --tone: var(--green); }
.partial, .exit, .paused, .cancelled, .interrupted { --tone: var(--amber); }
.dropped, .failed { --tone: var(--red); }
.skipped, .unreached, .unstarted, .queued, .planned, .conditional, .runs-no { --tone: var(--muted); }
.toned { color: var(--tone); font-weight: 600; }
.dot { display: inline-block; width: 8px; height: 8px; margin-right: 7px; border-radius: 50%; background: var(--tone); }

#close { float: right; padding: 3px 10px; border: 1px solid var(--border); border-radius: 7px; }
#panel { outline-offset: 6px; }
#side { position: sticky; top: 0; height: 100vh; overflow-y: auto; padding: 24px; border-left: 1px solid var(--border); background: var(--surface); }
#panel h2 { margin: 0; font-size: 20px; }
#panel h2:not(:first-child) { margin-top: 28px; }
.kind { margin-top: 0; font-size: 13px; }
dl { display: grid; grid-template-columns: fit-content(40%) minmax(0, 1fr); margin: 12px 0; font-size: 13px; }
dt, dd { margin: 0; padding: 6px 0; border-top: 1px solid var(--border); }
dt { min-width: 72px; padding-right: 14px; color: var(--muted); }
dd code { display: block; max-height: 12em; overflow-y: auto; color: var(--violet); line-height: 19.5px; }
.links { color: var(--muted); }
.links, details { font-size: 13px; }
details { margin: 4px 0; }
summary { cursor: pointer; }
summary::marker { color: var(--line); }

.timeline, table { padding: 12px 16px; border: 1px solid var(--border); border-radius: 12px; background: var(--surface); }
.timeline { display: grid; grid-template-columns: fit-content(20%) minmax(0, 1fr); gap: 6px 16px; align-items: center; }
.ticks { display: flex; justify-content: space-between; color: var(--muted); font-size: 11px; }
.lanes { position: relative; --step: clamp(2px, 130px / var(--lanes), 13px); height: calc(var(--lanes) * var(--step)); background: linear-gradient(90deg, var(--border) 1px, transparent 0) 0 0 / 25%; }
.bar { position: absolute; top: calc(var(--lane) * var(--step)); min-width: 3px; height: calc(var(--step) * .77); border-right: 1px solid var(--surface); border-radius: 3px; background: var(--tone); }
.bar.dropped { background: repeating-linear-gradient(135deg, var(--tone) 0 4px, color-mix(in srgb, var(--tone) 55%, transparent) 4px 7px); }
.bar.reused { opacity: .45; }
table { width: 100%; border-spacing: 0; font-size: 13px; }
th, td { padding: 3px 16px 3px 0; text-align: left; vertical-align: baseline; }
td p { margin: 0; }
th button { letter-spacing: inherit; text-transform: inherit; white-space: nowrap; }
th[aria-sort=ascending] button::after { content: " ↑"; }
th[aria-sort=descending] button::after { content: " ↓"; }
tbody td, tfoot td { border-top: 1px solid var(--border); }
tfoot { font-weight: 600; }
#dropped td:first-child { width: 34%; }
:is(#work, #costs) :is(td, th):not(:first-child) { width: 1%; white-space: nowrap; text-align: right; font-variant-numeric: tabular-nums; }
#work td:first-child { max-width: 0; }
#search { width: 100%; padding: 7px 12px; border: 1px solid var(--border); border-radius: 8px; background: var(--surface); color: inherit; font: inherit; }
.outcome { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.command-line, .markdown, #changes ul { padding: 10px 16px; border: 1px solid var(--border); border-radius: 12px; background: var(--surface); }
#changes ul { max-height: 12em; overflow-y: auto; }
.copy { float: right; color: var(--blue); }
.markdown :is(ul, ol) { padding-inline-start: 24px; list-style: revert; }
.markdown :is(h1, h2, h3) { margin: 12px 0 6px; color: inherit; font-size: 15px; letter-spacing: 0; text-transform: none; }
.markdown, #report > pre { max-height: 70vh; overflow: auto; }
.added { color: var(--green); }
.removed { color: var(--red); }
.heading { color: var(--muted); font-weight: 600; }

@media (max-width: 820px) {
  body { display: block; }
  main { padding: 16px; }
  #side { position: static; height: auto; padding: 16px; border-top: 1px solid var(--border); border-left: 0; }
  .open { padding-bottom: 45vh; }
  .open #side { position: fixed; inset: auto 0 0; z-index: 2; height: 45vh; }
  html:has(.open) { scroll-padding-bottom: 47vh; }
  table, .timeline { padding: 8px 10px; }
  th, td { padding-right: 8px; }
  #work :is(td, th):nth-child(4), .ticks span:nth-child(even) { display: none; }
  #dropped :is(tr, td, td:first-child) { display: block; width: auto; }
  #dropped thead { display: none; }
  #dropped td + td { border: 0; }
  .timeline { grid-template-columns: minmax(0, 1fr); gap: 2px; }
}
`;
