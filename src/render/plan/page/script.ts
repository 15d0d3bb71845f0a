/** Runs in the page. It only moves elements that are already there, so no text is ever read as markup. */
export const SCRIPT = `
const panel = document.getElementById("panel");
const overview = [...panel.childNodes];
const cards = new Map([...document.querySelectorAll(".card")].map((card) => [card.dataset.key, card]));
let selected;

function select(card) {
  if (card === selected) return;
  selected?.removeAttribute("aria-current");
  for (const lit of document.querySelectorAll(".lit")) lit.classList.remove("lit");
  selected = card;
  panel.scrollTop = 0;
  if (!card) return panel.replaceChildren(...overview);

  const { key } = card.dataset;
  const graph = card.parentElement;
  panel.replaceChildren(document.getElementById(key).content.cloneNode(true));
  graph.querySelector('.card[tabindex="0"]').tabIndex = -1;
  card.tabIndex = 0;
  card.setAttribute("aria-current", "true");
  graph.classList.add("lit");
  for (const edge of graph.querySelectorAll('[data-from="' + key + '"], [data-to="' + key + '"]')) {
    for (const element of [edge, cards.get(edge.dataset.from), cards.get(edge.dataset.to)]) element.classList.add("lit");
  }
}

const DIRECTIONS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

function neighbour(card, key) {
  const all = [...card.parentElement.querySelectorAll(".card")];
  if (key === "Home" || key === "End") return all.at(key === "Home" ? 0 : -1);
  const [right, down] = DIRECTIONS[key] ?? [0, 0];
  let best;
  let least = Infinity;
  for (const other of all) {
    const x = other.offsetLeft - card.offsetLeft;
    const y = other.offsetTop - card.offsetTop;
    const distance = 1000 * Math.abs(y) + Math.abs(x);
    if (x * right + y * down > 0 && distance < least) [best, least] = [other, distance];
  }
  return best;
}

addEventListener("focusin", ({ target }) => target.matches(".card") && select(target));

addEventListener("click", ({ target }) => {
  const card = target.closest(".card") ?? cards.get(target.closest("[data-go]")?.dataset.go);
  if (card || target.closest(".scroller")) select(card);
  card?.focus();
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") return select(undefined);
  if (!event.target.matches(".card") || event.altKey || event.ctrlKey || event.metaKey) return;
  const next = event.key === "Enter" ? panel : neighbour(event.target, event.key);
  if (!next) return;
  event.preventDefault();
  select(event.target);
  next.focus();
});

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
});

for (const scroller of document.querySelectorAll(".scroller")) {
  const first = scroller.querySelector(".card");
  scroller.scrollLeft = first.offsetLeft + (first.offsetWidth - scroller.clientWidth) / 2;
}
`;
