// The list of changes, and one row's old and new values.
const PAGE_SIZE = 100;

function listItem(row, onPick) {
  const what = row.changed.replaceAll(",", ", ") || row.kind;
  const button = make(`button.${row.kind}`, make("i.swatch"), make("span", keyOf(row)), make("span.note", what));
  button.dataset.index = row.index;
  button.onclick = () => onPick(row);
  return make("li", button);
}

function showList(shown, page, onPick) {
  const from = page * PAGE_SIZE, some = shown.slice(from, from + PAGE_SIZE);
  find("#list").replaceChildren(...some.map((row) => listItem(row, onPick)));
  find("#list").scrollTop = 0;
  find("#matches").textContent =
    shown.length > PAGE_SIZE ? `${grouped(from + 1)}–${grouped(from + some.length)} of ${grouped(shown.length)}` : plural(shown.length, "row");
  find("#previous").disabled = page === 0;
  find("#next").disabled = from + PAGE_SIZE >= shown.length;
}

// The text, with the stretch marked in which it differs from the other.
function marked(text, other) {
  const [own, others] = [[...text], [...other]], most = Math.min(own.length, others.length);
  let start = 0, end = 0;
  while (start < most && own[start] === others[start]) start++;
  while (start + end < most && own[own.length - 1 - end] === others[others.length - 1 - end]) end++;
  const piece = (from, to) => own.slice(from, to).join("");
  return [piece(0, start), make("mark", piece(start, own.length - end)), piece(own.length - end)];
}

function valueCell(value, other) {
  if (value === undefined) return make("td", make("i.absent", "left out"));
  if (value === null || value === "") return make("td", make("i.absent", value === null ? "null" : "empty"));
  const text = textOf(value), pieces = other ? marked(text, textOf(other)) : [text];
  if (!value.size) return make("td", ...pieces);
  return make("td", value.from ? make("i.absent", "…") : null, ...pieces, make("i.absent", `… (of ${grouped(value.size)} bytes)`));
}

function valueLine(row, name, cell, compared) {
  const [old, now] = sidesOf(cell), differs = Array.isArray(cell), changed = hasChanged(row, name);
  const line = make("tr", make("th", ...name.split(/(?=_)/).flatMap((piece) => [piece, make("wbr")])));
  line.classList.toggle("changed", changed);
  if (row.kind === "deleted" && row.flags & OLD_UNKNOWN && now === null) line.append(make("td", make("i.absent", "unknown")));
  else if (differs) line.append(valueCell(old, changed && now), valueCell(now, changed && old));
  else line.append(valueCell(now));
  if (compared && !differs) line.append(make("td", make("i.absent", cell === undefined ? "left out" : "same")));
  return line;
}

function remarksOn(row, cells) {
  const noise = cells.some((cell, i) => Array.isArray(cell) && !hasChanged(row, data.columns[i].name));
  const shapeChanged = row.shift > 0 || hasChanged(row, "geometry");
  return [
    shapeChanged && (row.shift > 0 ? `The shape moved by up to ${distance(row.shift)}.` : "The shape changed."),
    row.oldShape && !row.shape.length && "It has no shape now.",
    row.oldShape?.length === 0 && "It had no shape before.",
    row.flags & THINNED && "The shape is drawn with fewer vertices.",
    row.flags & OLD_UNKNOWN && "The old values are unknown, because the store keeps only hashes.",
    noise && "Differences that are not highlighted do not count as changes.",
  ].filter(Boolean).map((text) => make("p.note", text));
}

function showDetail(row, others, onPick) {
  if (!row) {
    const hint = rows.length ? "Click a change to see its old and new values." : "There are no changes to show.";
    return find("#detail").replaceChildren(make("p.note", hint));
  }
  const cells = cellsOf(row), compared = row.kind === "updated" && !(row.flags & OLD_UNKNOWN);
  const heads = compared ? ["Old", "New"] : [row.kind === "deleted" ? "Last value" : "Value"];
  const lines = cells.map((cell, i) => valueLine(row, data.columns[i].name, cell, compared));
  const neighbours = others.slice(0, 8).map((other) => Object.assign(make("button", keyOf(other)), { onclick: () => onPick(other) }));
  lines.sort((a, b) => b.classList.length - a.classList.length);
  find("#detail").replaceChildren(
    make(`h2.${row.kind}`, make("i.swatch"), ` ${keyOf(row)}: ${row.kind}`),
    ...remarksOn(row, cells),
    make("table", make("thead", make("tr", ...["Column", ...heads].map((head) => make("th", head)))), make("tbody", ...lines)),
    others.length ? make("p.note", "Also here: ", ...neighbours) : "",
  );
}
