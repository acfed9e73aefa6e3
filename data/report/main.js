// Ties the parts together. The filters narrow the list and the map alike.
const LIST_ORDER = ["deleted", "updated", "inserted", "rehashed", "unchanged"];
const view = { kind: null, column: null, shown: [], page: 0, selected: null, map: null };

// By key, with runs of digits compared as numbers.
const sorted = rows
  .map((row) => [keyOf(row).toLowerCase().replace(/\d+/g, (digits) => digits.padStart(20, "0")), row])
  .sort(([a], [b]) => (a > b) - (a < b))
  .map(([, row]) => row);

function markSelected() {
  for (const button of document.querySelectorAll("#list button"))
    button.setAttribute("aria-current", Number(button.dataset.index) === view.selected?.index);
}

function turnTo(page) {
  view.page = page;
  showList(view.shown, page, (row) => {
    view.map?.fit(row.box);
    select(row);
  });
  markSelected();
}

function select(row, here = []) {
  view.selected = row;
  view.map?.select(row);
  showDetail(row, here.filter((other) => other !== row), (other) => select(other, here));
  markSelected();
}

function refresh() {
  const words = find("#search").value.trim().toLowerCase();
  const kept = sorted.filter((row) =>
    (!view.kind || row.kind === view.kind) && (!view.column || hasChanged(row, view.column)) && (!words || mentions(row, words)));
  view.shown = LIST_ORDER.flatMap((kind) => kept.filter((row) => row.kind === kind));
  if (find("#order").value === "shift") view.shown.sort((a, b) => (b.shift ?? -1) - (a.shift ?? -1));
  for (const name of ["kind", "column"])
    for (const button of document.querySelectorAll(`[data-${name}]`))
      button.setAttribute("aria-pressed", button.dataset[name] === view[name]);
  view.map?.show(kept);
  if (view.selected && !kept.includes(view.selected)) select(null);
  turnTo(0);
}

// One kind or one column at a time. Choosing it again shows all.
function choose(name, value) {
  Object.assign(view, { kind: null, column: null, [name]: view[name] === value ? null : value });
  refresh();
}

function startMap() {
  const extent = placeShapes(), drawn = Boolean(window.L) && isBox(extent);
  find("#map-pane").hidden = !drawn;
  find("#explorer").classList.toggle("mapless", !drawn);
  if (drawn) view.map = new DeltaMap(extent, (here) => select(here[0] ?? null, here));
}

showHeader();
showCounts(choose);
showCauses(choose);
showRuns();
showOmissions();
showFacts();
startMap();
find("#order").hidden = !rows.some((row) => row.shift > 0);
find("#search").oninput = find("#order").onchange = refresh;
find("#previous").onclick = () => turnTo(view.page - 1);
find("#next").onclick = () => turnTo(view.page + 1);
find("#fit").onclick = () => view.map.fit(boxOfAll(view.shown));
select(null);
refresh();
