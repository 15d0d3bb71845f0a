/** Swaps in the parts that a new copy of the page has, and keeps the search, the selection, the focus and open folds. */
export const LIVE_SCRIPT = `
const POLL_MS = 1000;
let lastPage;

function selectorOf(node) {
  const [key, value] = Object.entries(node?.dataset ?? {})[0] ?? [];
  return key && node.localName + "." + node.classList[0] + "[data-" + key + '="' + CSS.escape(value) + '"]';
}

function update(text) {
  const parts = [...new DOMParser().parseFromString(text, "text/html").querySelectorAll(".part")];
  const [focus, from] = [document.activeElement, opener].map((node) => node?.className && selectorOf(node));
  const [top, panelTop] = [scrollY, byId("side").scrollTop];
  document.querySelectorAll(".part").forEach((part, index) => part.replaceWith(parts[index]));
  mount();
  loadAgents();
  sortCosts();
  restoreFolds(document);
  const draw = shown;
  if (focus && document.activeElement === document.body) document.querySelector(focus)?.focus({ preventScroll: true });
  fillPanel(draw, from && document.querySelector(from));
  scrollTo(scrollX, top);
  byId("side").scrollTop = panelTop;
}

async function poll() {
  const began = performance.now();
  const response = await fetch(location.href, { cache: "no-cache" }).catch(() => undefined);
  const text = response?.ok && (await response.text().catch(() => false));
  document.body.classList.toggle("lost", !text);
  // An update would take away the text that a person is selecting.
  if (text && text !== lastPage && getSelection().isCollapsed) update((lastPage = text));
  setTimeout(poll, Math.max(POLL_MS, 4 * (performance.now() - began)));
}
setTimeout(poll, POLL_MS);
`;
