// The delta as a whole: its state, counts, columns and runs, and what the page leaves out.
const CHANGES = KINDS.slice(0, 4);
const changesIn = (run) => CHANGES.reduce((sum, kind) => sum + run[kind], 0);
const counts = countsOf(data);
const listed = Object.fromEntries(KINDS.map((kind) => [kind, parts.flatMap((part) => part.rows).filter((row) => KINDS[row[0]] === kind).length]));
const shownKinds = KINDS.filter((kind) => counts[kind] || (kind !== "rehashed" && kind !== "held"));
const timeOf = (text) => `${text.slice(0, 10)} ${text.slice(11, 16)} UTC`;

const namesIn = (item) => data[item]?.split(",") ?? [];
const columnsDiffer = parts.some((part) => part.ADDED_COLUMNS || part.REMOVED_COLUMNS);
const lastReset = data.runs.find((run) => run.status === "reset");
const labelOf = (kind) => (kind === "held" && isBlocked ? "bad" : kind);

// The page has no runs after the one that it shows, so it may not know when the reset was.
function resetInWords() {
  const known = lastReset !== data.runs[0] || lastReset.run_id === Number(data.LAST_RUN);
  return known ? `The store was reset after run ${lastReset.run_id}.` : "The store has been reset since.";
}

function fateOf(run) {
  const fates = [run.undoes_run && `rollback of run ${run.undoes_run}`, run.undone && "rolled back", run.status === "reset" && "before a reset"];
  return listOf(fates.filter(Boolean));
}

function stateAndSubtitle() {
  const last = data.runs[0];
  const differing = data.ADDED_LAYERS || data.REMOVED_LAYERS ? "layers" : columnsDiffer && "columns";
  if (data.policy === null) return [differing ? `Comparison: the ${differing} differ` : "Comparison", `${data.newer} against ${data.older}`];
  if (shownRun) {
    const verb = last.undone || last.status === "reset" ? "made" : "committed";
    return [listOf([`Run ${shownRun}`, fateOf(last)].filter(Boolean)), `${last.source_name || "A run"}, ${verb} ${timeOf(last.applied_at)}`];
  }
  if (isNet) {
    const when = (value) => (/^(\d+|last)$/i.test(value) ? `run ${value}` : value), until = data.UNTIL_RUN ?? data.LAST_RUN;
    const state = data.CONSUMER ? `For ${data.CONSUMER}` : option("AS_OF") ? `As of ${when(option("AS_OF"))}` : `Since ${when(option("SINCE"))}`;
    return [state, Number(data.BASE_RUN) ? `The net change after run ${data.BASE_RUN}, up to run ${until}` : `All rows that were live after run ${until}`];
  }
  const base = !last ? "as the first run" : last === lastReset ? "as the first run after a reset" : `against run ${last.run_id} of ${timeOf(last.applied_at)}`;
  const quiet = counts.held ? "Only held rows" : columnsDiffer ? "The columns differ" : data.SCHEMA_CHANGES ? "The schema differs" : "No changes";
  const state = data.refusal ? "Refused" : data.whole?.refusal ? "Waits for a refused layer" : data.GUARDS ? "Pending, guard overridden" : changesIn(counts) ? "Pending" : quiet;
  return [state, `${data.SOURCE ?? "The delivery"} ${base}`];
}

// What has happened to the store that changes the meaning of these rows.
function events() {
  const last = data.runs[0], fresh = last && last === lastReset;
  if (shownRun) return [
    last.undone && `Run ${last.run_id} was rolled back by run ${last.run_id + 1}, which undid these changes.`,
    last.undoes_run && `This run is the rollback of run ${last.undoes_run}. Its changes come from no delivery.`,
    fresh && "The store was reset after this run, and has forgotten these rows.",
    data.runs[1] && data.runs[1] === lastReset && "The store was reset before this run, so all of its rows count as inserted.",
  ];
  if (isDelivery) return [
    fresh && `The store was reset after run ${last.run_id}. All rows count as inserted, and no row that has gone since is deleted.`,
    !fresh && last?.undoes_run && `Run ${last.undoes_run} was rolled back by run ${last.run_id}, so its changes may come up here again.`,
  ];
  return [
    last?.undone && `Run ${last.run_id} was rolled back by run ${last.run_id + 1}, whose changes are not counted here.`,
    lastReset && !Number(data.BASE_RUN) && resetInWords(),
  ];
}

// The guards that -accept passes. Of a run, the store has only their names.
function overridden() {
  const guardsOf = (part) => (part.refusal && !isStopped(part) ? [] : part.GUARDS?.split("\n") ?? []).map((line) => (data.layers ? `${part.LAYER}: ${line}` : line));
  if (!shownRun) return parts.flatMap(guardsOf);
  return data.whole ? [] : (data.runs[0].overrides ?? "").split(",").filter((name) => name && name !== name.toUpperCase());
}

function fillCard(selector, lines) {
  const said = lines.filter(Boolean);
  find(selector).hidden = !said.length;
  find(`${selector} ul`).append(...said.map((line) => make("li", ...[line].flat())));
}

function showHeader() {
  const [state, subtitle] = stateAndSubtitle();
  const name = data.layers && data.policy === null ? plural(data.layers.length, "layer") : data.LAYER;
  document.title = `${name}: ${state}`;
  find("#layer").textContent = name;
  find("#state").textContent = state;
  find("#state").classList.toggle("refused", Boolean(data.refusal || overridden().length || (shownRun && data.runs[0].undone)));
  find("#subtitle").textContent = subtitle;
  find("#refusal").hidden = data.refusal === null;
  if (isBlocked) find("#refusal h2").textContent = "Bad rows stop this delta";
  if (isBlocked) find("#accepted h2").textContent = "A guard objects too";
  find("#refusal pre").textContent = data.refusal;
  fillCard("#accepted", overridden());
  fillCard("#events", events());
  fillCard("#warnings", data.warnings);
  fillCard("#schema", schemaChanges(data).map((line) => spelt(line)));
}

// What the counts do not cover, and what a comparison had to guess.
function showColumns() {
  const line = (label, names, remark) => names.length && [make("b", `${label}: `), ...names.flatMap((name, i) => [i ? ", " : "", ...spelt(name)]), remark];
  const added = namesIn("ADDED_COLUMNS"), ignored = namesIn("IGNORED_COLUMNS");
  const uncompared = (names) => names.every((name) => !data.causes.some((cause) => bare(cause.column) === bare(name)));
  fillCard("#columns", [
    line("Columns that went", namesIn("REMOVED_COLUMNS"), uncompared(namesIn("REMOVED_COLUMNS")) ? ". The loss of their values is not in the counts." : ""),
    line("Columns that came", added, uncompared(added) ? ". Their values make no row an update." : ""),
    line("Columns that were renamed", namesIn("RENAMED_COLUMNS"), ""),
    line("Columns left out", ignored, ". A change in these makes no row an update."),
    data.CRS_NOTE && [make("b", "CRS: "), data.CRS_NOTE],
    data.IDENTITY_REASON && [make("b", "Key: "), `${data.IDENTITY_COLUMN}. ${data.IDENTITY_REASON}`],
  ]);
  find("#columns").classList.toggle("notice", columnsDiffer || Boolean(data.CRS_NOTE));
}

function countCard(name, count, label, note, filter, choose) {
  const card = make(`button.card.${name}`, make("span", make("b", grouped(count)), ` ${label}`), make("span.note", note));
  card.disabled = !rows.some(filter.test);
  card.dataset.kind = name;
  card.onclick = () => choose(Object.assign(filter, { label, button: card }));
  find("#counts").append(card);
}

function showCounts(choose) {
  const before = isDelivery ? Number(data.LIVE_ROWS) : changesIn(counts) - counts.inserted + counts.unchanged;
  for (const kind of shownKinds) {
    // A replay of several runs does not know how many rows there were.
    const known = before && counts[kind] && !isNet;
    const share = known ? `${rounded((100 * counts[kind]) / before)} % of the ${plural(before, "row")} before` : "\u00a0";
    const note = kind !== "held" ? share : isBlocked ? "in no other count" : "not handed on, not committed";
    countCard(kind, counts[kind], labelOf(kind), note, { test: (row) => row.kind === kind, total: counts[kind] }, choose);
  }
  const doubtful = Number(data.UNSURE ?? rows.filter(isDoubtful).length), related = rows.filter(isRelated).length;
  if (doubtful) countCard("doubtful", doubtful, "doubtful", data.layers ? "matches" : "matches, listed first", { test: isDoubtful, total: doubtful }, choose);
  const groups = ["split", "merge"].map((noun) => Number(data[`${noun.toUpperCase()}S`]) && plural(Number(data[`${noun.toUpperCase()}S`]), noun));
  if (related) countCard("related", related, "linked", listOf(groups.filter(Boolean)) || "old and new rows", { test: isRelated }, choose);
}

function exampleOf(cause) {
  if (cause.old !== null) {
    const hidden = hiddenDifference(cause.old, cause.new);
    return [...spelt(cause.old), " → ", ...spelt(cause.new), hidden ? make("p.note", hidden) : ""];
  }
  if (!shapeCauses.includes(cause)) return [];
  const unseen = rows.filter((row) => row.notes !== NO_NOTES && hasChanged(row, cause.column)).flatMap(hiddenShapeChanges);
  const words = [...new Set(unseen.map(([word]) => word))].filter(Boolean).map((word) => (word === "reversed" ? word : `${word} changed`));
  return [listOf(cause.shift > 0 ? [`moved by up to ${distance(cause.shift)}`, ...words] : words)];
}

function showCauses(choose) {
  find("#causes").hidden = !data.causes.length;
  find("#causes h2 span").textContent = plural(data.causes.length, "column");
  for (const cause of data.causes) {
    const bar = make("div.bar"), button = make("button", ...spelt(cause.column));
    const cells = [[button], [grouped(cause.rows)], [bar], [grouped(cause.alone)], exampleOf(cause)];
    const line = make("tr", ...cells.map((cell) => make("td", ...cell)));
    const test = (row) => row.kind === "updated" && hasChanged(row, cause.column);
    const filter = { label: `${cause.column} changed`, test, total: cause.rows, button };
    bar.style.width = `${(100 * cause.rows) / counts.updated}%`;
    button.dataset.column = cause.column;
    line.onclick = () => choose(filter);
    find("#causes tbody").append(line);
  }
}

function runColumn(run, top, labelled) {
  const HEIGHT = 96, total = changesIn(run), stack = make("div.stack");
  for (const kind of CHANGES.filter((name) => run[name])) {
    const part = make(`div.${kind}`);
    part.style.height = `${(HEIGHT * run[kind]) / Math.max(top, total)}px`;
    stack.append(part);
  }
  const short = total.toLocaleString("en", { notation: "compact" });
  const label = (text) => make("span", labelled || run.current || total > top ? text : "");
  const column = make("div.run", label(short), stack, label(run.run_id ?? "now"));
  column.classList.toggle("current", Boolean(run.current));
  column.classList.toggle("cut", total > top);
  column.classList.toggle("undone", Boolean(run.undone));
  column.classList.toggle("reset", Boolean(lastReset) && run.run_id === lastReset.run_id);
  column.title = [
    run.run_id ? `Run ${run.run_id}, ${timeOf(run.applied_at)}, ${fateOf(run) || "committed"}` : "This delta",
    CHANGES.map((kind) => `${grouped(run[kind])} ${kind}`).join(", "),
    run.source_name,
    run.overrides && `Overrides: ${run.overrides}`,
  ].filter(Boolean).join("\n");
  return column;
}

function showRuns() {
  if (!data.runs.length || data.whole) return;
  const since = isNet ? Number(data.BASE_RUN) : Infinity;
  const runs = data.runs.map((run) => ({ ...run, current: run.run_id === Number(shownRun) || run.run_id > since })).reverse();
  if (isDelivery) runs.push({ ...counts, current: true });
  // The first run inserts everything, and would flatten all others.
  const later = Math.max(0, ...runs.filter((run) => run.run_id !== 1).map(changesIn));
  const first = runs[0].run_id === 1 ? changesIn(runs[0]) : 0;
  const top = later && first > 3 * later ? later : Math.max(first, later, 1);
  const every = Math.ceil(runs.length / 10);
  find("#runs").append(...runs.map((run, i) => runColumn(run, top, (runs.length - 1 - i) % every === 0)));
  const undone = runs.filter((run) => run.undone).map((run) => run.run_id);
  find("#history .note").textContent = [
    first > top ? "The bar of run 1 is cut short." : runs[0].run_id !== 1 && `Runs before ${runs[0].run_id} are not shown.`,
    undone.length && `Rolled back: run ${listOf(undone)}.`,
    lastReset && resetInWords(),
  ].filter(Boolean).join(" ");
  find("#history").hidden = false;
}

function omissions() {
  const where = (test) => rows.reduce((sum, row) => sum + Boolean(test(row)), 0);
  const say = (count, text) => count && `${plural(count, "row")}: ${text}`;
  const chosen = (kind) => (kind === "updated" ? ": some for every column, the largest moves, any doubtful matches, and others" : ", taken");
  const sampled = (kind) => listed[kind] < counts[kind] && (kind !== "unchanged" || listed[kind]);
  return [
    ...KINDS.filter(sampled).map((kind) => listed[kind]
      ? `The list and the map hold ${grouped(listed[kind])} of the ${grouped(counts[kind])} ${labelOf(kind)} rows${chosen(kind)} at even intervals. The counts cover all.`
      : `The list and the map hold none of the ${grouped(counts[kind])} ${kind} rows, because of -kinds.`),
    say(where((row) => row.cells.some(isPartial)), "some values are shortened or left out. The key and the values that differ come first."),
    say(where((row) => row.flags & THINNED), "the shape is drawn with fewer vertices."),
    say(where((row) => row.flags & OFF_THE_MAP), "some coordinates are too large to draw, or are not numbers."),
    say(data.crs.spatial && where((row) => !row.shape.length && !row.oldShape?.length), "there is no shape to draw. The list has them."),
    say(where((row) => row.flags & OLD_UNKNOWN), "the old values and shape are unknown, because the store keeps only hashes."),
    data.crs.undrawn.length && `Geometry columns in another CRS are not drawn: ${data.crs.undrawn.join(", ")}.`,
    data.crs.spatial && !window.L && "The map, because ogrdelta was built without Leaflet.",
  ];
}

const showOmissions = () => fillCard("#left-out", omissions());

function showFacts() {
  const facts = {
    "Delta id": data.policy && data.DELTA_ID,
    Policy: data.policy && `${data.policy}, version ${data.POLICY_VERSION}`,
    Key: data.IDENTITY_COLUMN,
    CRS: data.crs.spatial && (data.crs.name ?? "none"),
    "Made by": `ogrdelta ${data.version}`,
  };
  for (const [name, value] of Object.entries(facts)) if (value) find("#facts").append(make("dt", name), make("dd", value));
  find("#licence").hidden = !window.L;
}
