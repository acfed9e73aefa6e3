// Ties the parts together. The filters narrow the list and the map alike.
const LIST_ORDER = ["held", "deleted", "updated", "inserted", "rehashed", "unchanged"];
const view = { filter: null, shown: [], page: 0, selected: null, map: null };
const isNarrow = () => getComputedStyle(find("#panes")).flexDirection === "column";

// By key, with runs of digits compared as numbers.
const sorted = rows
  .map((row) => [keyOf(row).toLowerCase().replace(/\d+/g, (digits) => digits.padStart(20, "0")), row])
  .sort(([a], [b]) => (a > b) - (a < b))
  .map(([, row]) => row);

// The list is one stop for the Tab key. Returns the selected row's button, if the list has it.
function markSelected() {
  const buttons = [...document.querySelectorAll("#list button")];
  const current = buttons.find((button) => Number(button.dataset.index) === view.selected?.index);
  for (const button of buttons) {
    button.setAttribute("aria-current", button === current);
    button.tabIndex = button === (current ?? buttons[0]) ? 0 : -1;
  }
  return current;
}

function turnTo(page) {
  view.page = page;
  showList(view.shown, page, visit);
  markSelected();
}

function select(row, here = []) {
  const place = view.shown.indexOf(row), page = Math.floor(place / PAGE_SIZE);
  view.selected = row;
  view.map?.select(row);
  showDetail(row, here.filter((other) => other !== row), (other) => (here.includes(other) ? select(other, here) : visit(other)));
  if (place >= 0 && page !== view.page) turnTo(page);
  const button = markSelected();
  if (button) scrollListTo(button);
  find("#steps").hidden = !row;
  find("#back").disabled = place <= 0;
  find("#forward").disabled = place === view.shown.length - 1;
  // On a phone the map and the values lie below the list.
  if (row && isNarrow()) find(view.map ? "#map-pane" : "#detail-pane").scrollIntoView();
}

// Selects a row, and brings it and its relatives onto the map.
function visit(row) {
  if (!view.shown.includes(row)) clearFilters();
  view.map?.fit(boxOfAll([row, ...row.parents, ...row.children]));
  select(row);
}

function step(by) {
  const place = view.shown.indexOf(view.selected), last = view.shown.length - 1;
  if (last >= 0) visit(view.shown[Math.max(0, Math.min(last, place < 0 && Math.abs(by) === 1 ? view.page * PAGE_SIZE : place + by))]);
}

function onKey(event) {
  const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
  if (!(event.key in steps) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  step(steps[event.key]);
  markSelected()?.focus({ preventScroll: true });
  if (!isNarrow()) find("#explorer").scrollIntoView({ block: "nearest" });
}

// A bar over the list and the map names what narrows them, wherever that was chosen.
function showFilters(words) {
  const chip = (label, remove) => Object.assign(make("button", ...spelt(label), " ✕"), { title: "Remove this filter", onclick: remove });
  const clearSearch = () => {
    find("#search").value = "";
    refresh();
  };
  const sampled = view.filter?.total > view.shown.length && !words ? ` (a sample of the ${grouped(view.filter.total)} in the delta)` : "";
  find("#filters").hidden = !view.filter && !words;
  find("#filters").replaceChildren(
    make("span", `Only ${grouped(view.shown.length)} of ${plural(rows.length, "row")}${sampled}:`),
    view.filter ? chip(view.filter.label, () => choose(view.filter)) : "",
    words ? chip(`contains “${words}”`, clearSearch) : "",
  );
  for (const button of document.querySelectorAll("[data-kind], [data-column]"))
    button.setAttribute("aria-pressed", button === view.filter?.button);
  document.documentElement.style.scrollPaddingTop = `${find("#filters").offsetHeight}px`;
}

function inOrder(kept) {
  const byKind = LIST_ORDER.flatMap((kind) => kept.filter((row) => row.kind === kind));
  if (find("#order").value === "shift") return byKind.sort((a, b) => (b.shift ?? -1) - (a.shift ?? -1));
  const doubtful = byKind.filter(isDoubtful).sort((a, b) => a.notes.confidence - b.notes.confidence);
  return doubtful.concat(byKind.filter((row) => !isDoubtful(row)));
}

function refresh() {
  const words = find("#search").value.trim(), matches = searchFor(words), before = new Set(view.shown);
  const kept = sorted.filter((row) => (!view.filter || view.filter.test(row)) && (!words || matches(row)));
  view.shown = inOrder(kept);
  showFilters(words);
  // A view that was fitted to other rows may hold none of these.
  view.map?.show(kept, kept.length !== before.size || !kept.every((row) => before.has(row)));
  if (!kept.includes(view.selected)) select(null);
  turnTo(0);
}

function clearFilters() {
  view.filter = null;
  find("#search").value = "";
  refresh();
}

// One filter at a time, beside the search: { label, test, total, button }. Choosing it again shows all.
function choose(filter) {
  view.filter = view.filter === filter ? null : filter;
  refresh();
  const top = find("#explorer").getBoundingClientRect().top;
  if (view.filter && top > innerHeight - 200) find("#explorer").scrollIntoView({ block: isNarrow() ? "start" : "nearest" });
}

function startMap() {
  const extent = placeShapes(), drawn = Boolean(window.L) && isBox(extent);
  find("#map-pane").hidden = !drawn;
  find("#explorer").classList.toggle("mapless", !drawn);
  if (drawn) view.map = new DeltaMap(extent, (here) => select(here[0] ?? null, here));
}

showHeader();
if (data.layers) showLayers();
if (data.whole) showNavigation();
showColumns();
showCounts(choose);
showCauses(choose);
showRuns();
showOmissions();
showApproval();
showFacts();
startMap();
find("#order").hidden = !rows.some((row) => row.shift > 0);
find("#search").oninput = find("#order").onchange = refresh;
find("#search").addEventListener("keydown", (event) => event.key === "ArrowDown" && onKey(event));
find("#list").onkeydown = onKey;
find("#previous").onclick = () => turnTo(view.page - 1);
find("#next").onclick = () => turnTo(view.page + 1);
find("#back").onclick = () => step(-1);
find("#forward").onclick = () => step(1);
find("#to-list").onclick = () => find("#changes").scrollIntoView();
find("#fit").onclick = () => view.map.fit(boxOfAll(view.shown));
refresh();
