// `data` is the delta as apps/report wrote it. Of a dataset, it is the whole, with `layers`, or one of those, with `whole`.
const KINDS = ["inserted", "updated", "deleted", "rehashed", "unchanged", "held"];
const THINNED = 1, OFF_THE_MAP = 2, OLD_UNKNOWN = 4;
const SURE = 0.9; // the confidence from which a match is not doubtful
const NO_NOTES = {}, NOBODY = [];

const option = (name) => data.options.find((item) => item.startsWith(name + "="))?.slice(name.length + 1);
const countsOf = (part) => Object.fromEntries(KINDS.map((kind) => [kind, kind === "held" ? part.heldRows : Number(part[kind.toUpperCase()])]));
const schemaChanges = (part) => part.SCHEMA_CHANGES?.split("\n") ?? [];
const parts = data.layers ?? [data];
const shownRun = /^last$/i.test(option("RUN")) ? data.LAST_RUN : option("RUN");
const isNet = Boolean(option("SINCE") ?? option("AS_OF") ?? data.CONSUMER); // the net change of several runs
const isDelivery = data.pending && !isNet;

// Column names match in any letter case and without outer blanks.
const bare = (name) => name.toLowerCase().split(",").map((part) => part.trim()).join(",");

const rows = (function () {
  let last = "";
  return data.rows.map(([kind, changed, shift, cells, shape, oldShape, flags, notes = NO_NOTES], index) => {
    if (changed && changed !== true) last = changed;
    return { index, kind: KINDS[kind], changed: changed ? last : "", shift, cells, shape, oldShape, flags, notes, parents: NOBODY, children: NOBODY };
  });
})();

const hasChanged = (row, name) => `,${bare(row.changed)},`.includes(`,${bare(name)},`);

// One cell for each column; undefined where it is left out.
const cellsOf = (row) => row.cells.flatMap((cell) => (typeof cell === "number" ? Array(cell).fill() : [cell]));
const sidesOf = (cell) => (Array.isArray(cell) ? cell : [cell, cell]);
const textOf = (value) => value?.text ?? value ?? "null";
const isPartial = (cell) => typeof cell === "number" || sidesOf(cell).some((value) => value?.size);

const keyPlaces = data.columns.flatMap((column, i) => (column.key ? [i] : []));

function keyParts(row) {
  const cells = row.cells.length === data.columns.length ? row.cells : cellsOf(row);
  return keyPlaces.map((i) => textOf(sidesOf(cells[i])[1]));
}

const keyOf = (row) => (row.key ??= keyPlaces.length ? keyParts(row).join(", ") : `row ${row.index + 1}`);

// A test for the rows that hold the words in a value, or in their key as the page or the command line spells it.
function searchFor(text) {
  const joined = (key) => key.replace(/\s*[,|]\s*/g, ","), words = text.toLowerCase(), key = joined(words);
  const has = (value) => (value?.text ?? value)?.toLowerCase?.().includes(words);
  return (row) => joined(keyOf(row).toLowerCase()).includes(key) || has(row.notes.reason) ||
    row.cells.some((cell) => (Array.isArray(cell) ? cell.some(has) : has(cell)));
}

const isDoubtful = (row) => row.notes.confidence < SURE;
const isRelated = (row) => Boolean(row.notes.parents) || row.children.length > 0;

// The keys in a list of parents. A key may itself hold commas.
function keysIn(list, byKey) {
  const pieces = list.split(","), keys = [];
  for (let i = 0, size; i < pieces.length; i += size) {
    size = [1, 2, 3, 4, 5].find((count) => byKey.has(pieces.slice(i, i + count).join(","))) ?? 1;
    keys.push(pieces.slice(i, i + size).join(","));
  }
  return keys;
}

// Ties the rows of each split and merge together. `absent` gets the keys of the parents that the page lacks.
(function () {
  const children = rows.filter((row) => row.notes.parents);
  const older = children.length ? rows.filter((row) => row.kind !== "inserted") : [];
  const byKey = new Map(older.map((row) => [keyParts(row).join("|"), row]));
  for (const child of children) {
    const keys = keysIn(child.notes.parents, byKey);
    child.absent = keys.filter((key) => !byKey.has(key));
    child.parents = keys.map((key) => byKey.get(key)).filter((parent) => parent && parent !== child);
    for (const parent of child.parents) {
      if (parent.children === NOBODY) parent.children = [];
      parent.children.push(child);
    }
  }
})();

// Bad rows that the policy does not hold back stop the delta, and -accept does not pass them.
const isStopped = (part) => (part.BAD_ROWS === "error" || /^.*bad_rows\.at_most/.test(part.refusal)) &&
  part.rows.some(([kind, , , , , , , notes]) => KINDS[kind] === "held" && !notes?.kind);
const isBlocked = parts.some(isStopped);
