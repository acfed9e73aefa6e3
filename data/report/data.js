// The delta, as apps/report wrote it.
const KINDS = ["inserted", "updated", "deleted", "rehashed", "unchanged"];
const THINNED = 1, OFF_THE_MAP = 2, OLD_UNKNOWN = 4;

const data = JSON.parse(document.getElementById("data").textContent);
const option = (name) => data.options.find((item) => item.startsWith(name + "="))?.slice(name.length + 1);
const countOf = (kind) => Number(data[kind.toUpperCase()]);
const shownRun = /^last$/i.test(option("RUN")) ? data.LAST_RUN : option("RUN");
const isPending = data.policy !== null && !shownRun && !option("SINCE");

// Column names match in any letter case and without outer blanks.
const bare = (name) => name.toLowerCase().split(",").map((part) => part.trim()).join(",");

const rows = (function () {
  let last = "";
  return data.rows.map(([kind, changed, shift, cells, shape, oldShape, flags], index) => {
    if (changed && changed !== true) last = changed;
    return { index, kind: KINDS[kind], changed: changed ? last : "", shift, cells, shape, oldShape, flags };
  });
})();
delete data.rows;

const hasChanged = (row, name) => `,${bare(row.changed)},`.includes(`,${bare(name)},`);

// One cell for each column; undefined where it is left out.
const cellsOf = (row) => row.cells.flatMap((cell) => (typeof cell === "number" ? Array(cell).fill() : [cell]));
const sidesOf = (cell) => (Array.isArray(cell) ? cell : [cell, cell]);
const textOf = (value) => value?.text ?? value ?? "null";
const isPartial = (cell) => typeof cell === "number" || sidesOf(cell).some((value) => value?.size);

const keyPlaces = data.columns.flatMap((column, i) => (column.key ? [i] : []));

function keyOf(row) {
  const cells = row.cells.length === data.columns.length ? row.cells : cellsOf(row), parts = keyPlaces.map((i) => cells[i]);
  return parts.length ? parts.map((cell) => textOf(sidesOf(cell)[1])).join(", ") : `row ${row.index + 1}`;
}

function mentions(row, words) {
  const has = (value) => (value?.text ?? value)?.toLowerCase?.().includes(words);
  return row.cells.some((cell) => (Array.isArray(cell) ? cell.some(has) : has(cell)));
}
