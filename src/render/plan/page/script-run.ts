/** Runs in a run's page, after `SCRIPT`: the table of agents, their details, sorting and the timeline's keys. */
export const WORK_SCRIPT = `
const PAGE_ROWS = 20;
const table = { rows: [], phase: undefined, sort: undefined, descending: false, limit: PAGE_ROWS };
let firstPrompts;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function loadAgents() {
  const data = JSON.parse(byId("agents").text);
  table.rows = data.rows;
  firstPrompts = new Map(data.firstPrompts);
  for (const row of data.rows) row.words = [row.id, row.state, row.summary, ...row.texts.map(([, text]) => text)].join("\\n").toLowerCase();
  drawRows();
}

function drawRows() {
  const { rows, phase, sort, descending, limit } = table;
  const wanted = byId("search").value.trim().toLowerCase();
  const found = rows.filter((row) => row.words.includes(wanted) && (!phase || row.phases.includes(phase)));
  const isExact = (row) => Number(row.id.toLowerCase() === wanted);
  const order = (a, b) => (a > b) - (a < b);
  if (sort) found.sort((a, b) => (descending ? -1 : 1) * order(a[sort] ?? -1, b[sort] ?? -1));
  else found.sort((a, b) => isExact(b) - isExact(a));
  byId("work").querySelector("tbody").replaceChildren(...found.slice(0, limit).map(rowOf));
  byId("found").textContent = found.length + " of " + rows.length + (phase ? ", in " + phase.split("/")[1] : "");
  byId("all").hidden = !phase;
  byId("more").hidden = found.length <= limit;
}

function rowOf({ id, summary, state, time, tokens, cost, texts }) {
  const link = element("button", "link", id);
  link.dataset.agent = id;
  const outcome = texts.find(([label]) => label !== "Item" && label !== "Command")?.[1].slice(0, 200) ?? "";
  const figures = [time, tokens?.toLocaleString("en") ?? "", cost === undefined ? "" : "$" + cost.toFixed(4)];
  return element(
    "tr",
    "",
    element("td", "", link, element("p", "", summary), element("p", "hint outcome", outcome)),
    element("td", "toned " + state, state),
    ...figures.map((figure) => element("td", "", figure)),
  );
}

function drawAgent(id) {
  const row = table.rows.find((each) => each.id === id);
  if (!row) return panel.replaceChildren(element("h2", "", id));
  const texts = [...row.texts];
  if (row.prompt) {
    const [before, own, after] = row.prompt;
    const first = firstPrompts.get(row.phases.at(-1));
    texts.push(["Prompt", first.slice(0, before) + own + first.slice(first.length - after)]);
  }
  panel.replaceChildren(
    element("h2", "", id),
    element("p", "", row.summary),
    element("p", "", element("span", "status " + row.state, row.state), " " + row.figures),
    ...texts.flatMap(([label, text]) => [element("h3", "", label), element("pre", "", text)]),
  );
}

function find(text, phase) {
  byId("search").value = text;
  Object.assign(table, { phase, limit: PAGE_ROWS });
  drawRows();
  if (matchMedia("(max-width: 820px)").matches) fillPanel(undefined);
  byId("search").focus();
}

/** An item that is a call, a block or a vote has several agents, which are listed instead. */
function openAgent(from) {
  const id = from.dataset.agent;
  if (!table.rows.some((row) => row.id === id)) return find(id + (table.rows.some((row) => row.id.startsWith(id + "#")) ? "#" : "/"));
  fillPanel(() => drawAgent(id), from);
}

/** Marks the column, and says whether its order is now descending. Figures begin with the greatest. */
function turnColumn(button, isFigure) {
  const head = button.closest("th");
  const descending = head.ariaSort ? head.ariaSort === "ascending" : isFigure;
  for (const other of head.parentElement.children) other.ariaSort = null;
  head.ariaSort = descending ? "descending" : "ascending";
  return descending;
}

let costOrder;
function sortCosts() {
  const body = document.querySelector("#costs tbody");
  if (!costOrder || !body) return;
  const { column, descending } = costOrder;
  const value = (row) => (column ? Number(row.cells[column].dataset.value) : row.cells[0].textContent);
  body.append(...[...body.rows].sort((a, b) => (descending ? -1 : 1) * ((value(a) > value(b)) - (value(a) < value(b)))));
}

addEventListener("click", ({ target }) => {
  const { agent, sort, column, find: what } = target.dataset;
  if (agent) openAgent(target);
  if (what) what === "phase" ? find("", selected.dataset.key) : find(what);
  if (target.id === "all") find("");
  if (target.id === "more") table.limit *= 4;
  if (sort) Object.assign(table, { sort, descending: turnColumn(target, sort !== "id" && sort !== "state") });
  if (sort || target.id === "more") drawRows();
  if (column) costOrder = { column: Number(column), descending: turnColumn(target, column !== "0") };
  if (column) sortCosts();
  if (!target.matches(".copy")) return;
  getSelection().selectAllChildren(target.previousElementSibling);
  navigator.clipboard?.writeText(target.previousElementSibling.textContent).then(() => (target.textContent = "Copied"), () => {});
});

addEventListener("keydown", (event) => {
  const bar = event.target;
  if (!bar.matches(".bar")) return;
  const { firstElementChild: Home, lastElementChild: End } = bar.parentElement;
  const next = { ArrowLeft: bar.previousElementSibling, ArrowRight: bar.nextElementSibling, Home, End }[event.key];
  if (!next) return;
  event.preventDefault();
  [bar.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
  openAgent(next);
});

byId("search").addEventListener("input", () => {
  table.limit = PAGE_ROWS;
  drawRows();
});
loadAgents();
`;
