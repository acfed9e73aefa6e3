// The list of changes, and one row's old and new values.
const PAGE_SIZE = 100;

const percent = (share) => `${Math.floor(100 * share + 1e-9)} %`;

function summaryOf(row) {
  if (row.kind === "held") return row.notes.kind ? `held, else ${row.notes.kind}` : row.notes.reason.replace(/^.*?\d: /, ""); // without the place
  const hidden = hiddenShapeChanges(row).map(([word]) => word).filter(Boolean);
  const what = (row.changed.replaceAll(",", ", ") || row.kind) + (hidden.length ? ` (${listOf(hidden)})` : "");
  return listOf([isDoubtful(row) && `${percent(row.notes.confidence)} sure`, row.notes.relation, what].filter(Boolean));
}

function listItem(row, onPick) {
  const button = make(`button.${row.kind}`, make("i.swatch"), make("span", ...spelt(keyOf(row))), make("span.note", summaryOf(row)));
  button.classList.toggle("unsure", isDoubtful(row));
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

// Unlike scrollIntoView, this leaves the page where it is.
function scrollListTo(button) {
  const list = find("#list"), frame = list.getBoundingClientRect(), own = button.getBoundingClientRect();
  list.scrollTop += Math.min(0, own.top - frame.top) + Math.max(0, own.bottom - frame.bottom);
}

// The text, with the stretch marked in which it differs from the other.
function marked(text, other) {
  const [start, shared] = sharedEnds(text, other), end = text.length - shared;
  const stretch = spelt(text, start, end, hiddenDifference(text, other) ? UNSEEN : ODD);
  return [...spelt(text, 0, start), make("mark", ...stretch), ...spelt(text, end)];
}

function valueCell(value, other) {
  if (value === undefined) return make("td", make("i.absent", "left out"));
  if (value === null || value === "") return make("td", make("i.absent", value === null ? "null" : "empty"));
  const text = textOf(value), pieces = other ? marked(text, textOf(other)) : spelt(text);
  if (!value.size) return make("td", ...pieces);
  return make("td", value.from ? make("i.absent", "…") : null, ...pieces, make("i.absent", `… (of ${grouped(value.size)} bytes)`));
}

function valueLine(row, name, cell, compared) {
  const [old, now] = sidesOf(cell), differs = Array.isArray(cell), changed = hasChanged(row, name);
  const line = make("tr", make("th", ...name.split(/(?=_)/).flatMap((piece) => [...spelt(piece), make("wbr")])));
  line.classList.toggle("changed", changed);
  if (row.kind === "deleted" && row.flags & OLD_UNKNOWN && now === null) line.append(make("td", make("i.absent", "unknown")));
  else if (differs) line.append(valueCell(old, changed && now), valueCell(now, changed && old));
  else line.append(valueCell(now));
  if (compared && !differs) line.append(make("td", make("i.absent", cell === undefined ? "left out" : "same")));
  return line;
}

function textRemarks(row, cells) {
  return cells.map((cell, i) => {
    const { name } = data.columns[i], both = Array.isArray(cell) && !cell.includes(null) && hasChanged(row, name);
    const hidden = both && hiddenDifference(...cell.map(textOf));
    return hidden && `The two values of ${name} may look the same. ${hidden}`;
  });
}

function matchRemark(row) {
  const { confidence } = row.notes;
  if (isDoubtful(row)) return `A doubtful match, ${percent(confidence)} sure: this may be another feature than the old one.`;
  return confidence && `Matched with the old feature, ${percent(confidence)} sure.`;
}

function heldRemark({ kind, notes }) {
  const what = notes.kind ? `This row would be ${notes.kind}, and is held` : isBlocked ? "A bad row" : "A bad row, which is held";
  return kind === "held" && `${what}: ${notes.reason}`;
}

function remarksOn(row, cells) {
  const noise = cells.some((cell, i) => Array.isArray(cell) && !hasChanged(row, data.columns[i].name));
  const remarks = [heldRemark(row), matchRemark(row), shapeRemarks(row).join(" "), ...textRemarks(row, cells)];
  const notes = [
    row.flags & THINNED && "The shape is drawn with fewer vertices.",
    row.flags & OLD_UNKNOWN && "The old values are unknown, because the store keeps only hashes.",
    noise && "Differences that are not highlighted do not count as changes.",
  ];
  return [...remarks.filter(Boolean).map((text) => make("p.remark", text)), ...notes.filter(Boolean).map((text) => make("p.note", text))];
}

// A line of buttons that lead to other rows. `absent` has the keys of those that the page does not hold.
function rowLinks(label, others, onPick, absent = []) {
  const MOST = 8, more = others.length - MOST + Math.max(0, absent.length - MOST);
  const buttons = others.slice(0, MOST).map((other) => Object.assign(make("button", ...spelt(keyOf(other))), { onclick: () => onPick(other) }));
  if (!others.length && !absent.length) return "";
  return make("p.note", `${label}: `, ...buttons, ` ${listOf(absent.slice(0, MOST))}`, more > 0 ? ` and ${grouped(more)} more` : "");
}

function relatives(row, onPick) {
  const origin = { split: "Split from", merge: "Merged from", regrouped: "Regrouped from" }[row.notes.relation] ?? "Formerly";
  return [rowLinks(origin, row.parents, onPick, row.absent), rowLinks("Goes into", row.children, onPick)];
}

function showDetail(row, others, onPick) {
  if (!row) {
    const none = columnsDiffer ? "No compared value changed, but the columns differ: see above." : "There are no changes to show.";
    return find("#detail").replaceChildren(make("p.note", rows.length ? "Choose a change to see its old and new values. The arrow keys step through the list." : none));
  }
  const cells = cellsOf(row), compared = row.kind === "updated" && !(row.flags & OLD_UNKNOWN);
  const heads = compared ? ["Old", "New"] : [(row.notes.kind ?? row.kind) === "deleted" ? "Last value" : "Value"];
  const lines = cells.map((cell, i) => valueLine(row, data.columns[i].name, cell, compared));
  lines.sort((a, b) => b.classList.length - a.classList.length);
  find("#detail").replaceChildren(
    make(`h2.${row.kind}`, make("i.swatch"), " ", ...spelt(keyOf(row)), `: ${labelOf(row.kind)}`),
    ...remarksOn(row, cells),
    ...relatives(row, onPick),
    make("table", make("thead", make("tr", ...["Column", ...heads].map((head) => make("th", head)))), make("tbody", ...lines)),
    rowLinks("Also here", others, onPick),
  );
  find("#detail").scrollTop = 0;
}
