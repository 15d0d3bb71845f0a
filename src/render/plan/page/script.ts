/** Runs in the page. The only markup that it inserts was escaped when the page was written. */
export const SCRIPT = `
const byId = (id) => document.getElementById(id);
const panel = byId("panel");
let cards;
/** The card whose phase the panel shows. */
let selected;
/** Draws the panel again, and the element that opened it. */
let shown;
let opener;
const openFolds = new Set();

const foldKey = (fold) => [fold.closest("#panel") && fold.closest("#panel").querySelector("h2").textContent, fold.firstChild.textContent].join();
function restoreFolds(root) {
  for (const fold of root.querySelectorAll("details")) fold.open = openFolds.has(foldKey(fold));
}

function fillPanel(draw, from) {
  selected?.removeAttribute("aria-current");
  selected = undefined;
  for (const lit of document.querySelectorAll(".lit")) lit.classList.remove("lit");
  [shown, opener] = [draw, from];
  byId("close").hidden = !draw;
  document.body.classList.toggle("open", Boolean(draw));
  byId("side").scrollTop = 0;
  if (draw) draw();
  else panel.innerHTML = byId("overview").text;
  restoreFolds(panel);
  // On a narrow screen the panel has just covered the lower half.
  if (getComputedStyle(byId("side")).position === "fixed") from?.scrollIntoView({ block: "nearest" });
}

function select(card) {
  if (card !== selected) fillPanel(() => drawPhase(card.dataset.key), card);
}

function drawPhase(key) {
  const card = cards.get(key);
  const graph = card.closest(".phases");
  selected = card;
  panel.innerHTML = byId(key).text;
  graph.querySelector('.card[tabindex="0"]').tabIndex = -1;
  card.tabIndex = 0;
  card.setAttribute("aria-current", "true");
  graph.classList.add("lit");
  for (const edge of graph.querySelectorAll('[data-from="' + key + '"], [data-to="' + key + '"]')) edge.classList.add("lit");
  for (const link of panel.querySelectorAll("[data-go]")) cards.get(link.dataset.go).classList.add("lit");
}

/** The focus goes back first, since a card that gets it opens the panel. */
function closePanel() {
  if (byId("side").contains(document.activeElement)) opener?.focus();
  fillPanel(undefined);
}

const DIRECTIONS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

function neighbour(card, key) {
  const all = [...card.closest(".phases").querySelectorAll(".card")];
  if (key === "Home" || key === "End") return all.at(key === "Home" ? 0 : -1);
  const [right, down] = DIRECTIONS[key] ?? [0, 0];
  let best;
  let least = Infinity;
  const at = all.indexOf(card);
  const here = card.getBoundingClientRect();
  // Measuring a card lays out its block, so by stage only those nearby are measured.
  for (const other of card.closest(".by-stage") ? all.slice(Math.max(0, at - 30), at + 30) : all) {
    const there = other.getBoundingClientRect();
    const [x, y] = [Math.round(there.x - here.x), Math.round(there.y - here.y)];
    const distance = 1000 * Math.abs(y) + Math.abs(x);
    const ahead = y * down > 0 || (y === 0 && x * right > 0);
    if (ahead && distance < least) [best, least] = [other, distance];
  }
  return best;
}

addEventListener("focusin", ({ target }) => target.matches(".card") && select(target));

addEventListener("click", ({ target }) => {
  const card = target.closest(".card") ?? cards.get(target.closest("[data-go]")?.dataset.go);
  const fold = target.closest("summary")?.parentElement;
  if (fold) openFolds[fold.open ? "delete" : "add"](foldKey(fold));
  if (card) select(card);
  else if (target.closest(".canvas, #close")) closePanel();
  card?.focus();
  if (target.id !== "theme") return;
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") return closePanel();
  if (!event.target.matches(".card") || event.altKey || event.ctrlKey || event.metaKey) return;
  const next = event.key === "Enter" ? panel : neighbour(event.target, event.key);
  if (!next) return;
  event.preventDefault();
  select(event.target);
  next.focus();
});

const SMALLEST_ZOOM = 0.8;

function fit() {
  for (const graph of document.querySelectorAll(".by-graph")) {
    const canvas = graph.parentElement;
    graph.style.zoom = Math.max(SMALLEST_ZOOM, Math.min(1, (canvas.clientWidth - 2) / parseFloat(graph.style.width)));
    // Keeps the sideways scroll bar of a wide graph on the screen.
    canvas.style.maxHeight = canvas.scrollWidth > canvas.clientWidth ? "85vh" : "";
    const first = graph.querySelector(".card").getBoundingClientRect();
    canvas.scrollLeft += first.x - canvas.getBoundingClientRect().x + (first.width - canvas.clientWidth) / 2;
  }
}

addEventListener("resize", fit);

function mount() {
  cards = new Map([...document.querySelectorAll(".card")].map((card) => [card.dataset.key, card]));
  fit();
}
mount();
fillPanel(undefined);
`;
