// The delta as a whole: its state, counts, columns and runs, and what the page leaves out.
const CHANGES = KINDS.slice(0, 4);
const changesIn = (run) => CHANGES.reduce((sum, kind) => sum + run[kind], 0);
const counts = Object.fromEntries(KINDS.map((kind) => [kind, countOf(kind)]));
const listed = Object.fromEntries(KINDS.map((kind) => [kind, rows.filter((row) => row.kind === kind).length]));
const timeOf = (text) => `${text.slice(0, 10)} ${text.slice(11, 16)} UTC`;

function stateAndSubtitle() {
  const last = data.runs[0];
  if (data.policy === null) return ["Comparison", `${data.newer} against ${data.older}`];
  if (shownRun) return [`Run ${shownRun}`, `${last.source_name || last.status}, committed ${timeOf(last.applied_at)}`];
  if (!isPending) return [`Since run ${option("SINCE")}`, `The net change up to run ${data.LAST_RUN}`];
  const base = last ? `against run ${last.run_id} of ${timeOf(last.applied_at)}` : "as the first run";
  const state = data.refusal ? "Refused" : changesIn(counts) ? "Pending" : "No changes";
  return [state, `${data.SOURCE ?? "The delivery"} ${base}`];
}

function showHeader() {
  const [state, subtitle] = stateAndSubtitle();
  document.title = `${data.LAYER}: ${state}`;
  find("#layer").textContent = data.LAYER;
  find("#state").textContent = state;
  find("#state").classList.toggle("refused", data.refusal !== null);
  find("#subtitle").textContent = subtitle;
  find("#refusal").hidden = data.refusal === null;
  find("#refusal pre").textContent = data.refusal;
  find("#warnings").hidden = !data.warnings.length;
  find("#warnings ul").append(...data.warnings.map((warning) => make("li", warning)));
}

function showCounts(choose) {
  const before = isPending ? Number(data.LIVE_ROWS) : changesIn(counts) - counts.inserted + counts.unchanged;
  for (const kind of KINDS.filter((name) => name !== "rehashed" || counts.rehashed)) {
    // A replay of several runs does not know how many rows there were.
    const known = before && counts[kind] && !option("SINCE");
    const share = known ? `${rounded((100 * counts[kind]) / before)} % of the ${plural(before, "row")} before` : "\u00a0";
    const card = make(`button.card.${kind}`, make("b", grouped(counts[kind])), ` ${kind}`, make("span.note", share));
    card.disabled = !listed[kind];
    card.dataset.kind = kind;
    card.onclick = () => choose("kind", kind);
    find("#counts").append(card);
  }
}

function showCauses(choose) {
  find("#causes").hidden = !data.causes.length;
  for (const cause of data.causes) {
    const bar = make("div.bar"), name = make("button", cause.column);
    const moved = cause.shift > 0 ? `moved by up to ${distance(cause.shift)}` : "";
    const example = cause.old === null ? moved : `${cause.old} → ${cause.new}`;
    const cells = [name, grouped(cause.rows), bar, grouped(cause.alone), example];
    const line = make("tr", ...cells.map((cell) => make("td", cell)));
    bar.style.width = `${(100 * cause.rows) / counts.updated}%`;
    name.dataset.column = cause.column;
    line.onclick = () => choose("column", cause.column);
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
  column.title = [
    run.run_id ? `Run ${run.run_id}, ${timeOf(run.applied_at)}, ${run.status.replace("_", " ")}` : "This delta",
    CHANGES.map((kind) => `${grouped(run[kind])} ${kind}`).join(", "),
    run.source_name,
    run.overrides && `Overrides: ${run.overrides}`,
  ].filter(Boolean).join("\n");
  return column;
}

function showRuns() {
  if (!data.runs.length) return;
  const since = Number(option("SINCE") ?? Infinity);
  const runs = data.runs.map((run) => ({ ...run, current: run.run_id === Number(shownRun) || run.run_id > since })).reverse();
  if (isPending) runs.push({ ...counts, current: true });
  // The first run inserts everything, and would flatten all others.
  const later = Math.max(0, ...runs.filter((run) => run.run_id !== 1).map(changesIn));
  const first = runs[0].run_id === 1 ? changesIn(runs[0]) : 0;
  const top = later && first > 3 * later ? later : Math.max(first, later, 1);
  const every = Math.ceil(runs.length / 10);
  find("#runs").append(...runs.map((run, i) => runColumn(run, top, (runs.length - 1 - i) % every === 0)));
  find("#history .note").textContent =
    first > top ? "The bar of run 1 is cut short." : first ? "" : `Runs before ${runs[0].run_id} are not shown.`;
  find("#history").hidden = false;
}

function omissions() {
  const where = (test) => rows.reduce((sum, row) => sum + Boolean(test(row)), 0);
  const say = (count, text) => count && `${plural(count, "row")}: ${text}`;
  const sampled = (kind) => listed[kind] < counts[kind] && (kind !== "unchanged" || listed[kind]);
  return [
    ...KINDS.filter(sampled).map((kind) => listed[kind]
      ? `The list and the map hold ${grouped(listed[kind])} of the ${grouped(counts[kind])} ${kind} rows, taken at even intervals. The counts cover all.`
      : `The list and the map hold none of the ${grouped(counts[kind])} ${kind} rows, because of -kinds.`),
    say(where((row) => row.cells.some(isPartial)), "some values are shortened or left out. The key and the values that differ come first."),
    say(where((row) => row.flags & THINNED), "the shape is drawn with fewer vertices."),
    say(where((row) => row.flags & OFF_THE_MAP), "some coordinates are too large to draw, or are not numbers."),
    say(data.crs.spatial && where((row) => !row.shape.length && !row.oldShape?.length), "there is no shape to draw. The list has them."),
    say(where((row) => row.flags & OLD_UNKNOWN), "the old values and shape are unknown, because the store keeps only hashes."),
    data.crs.undrawn.length && `Geometry columns in another CRS are not drawn: ${data.crs.undrawn.join(", ")}.`,
    data.crs.spatial && !window.L && "The map, because ogrdelta was built without Leaflet.",
  ].filter(Boolean);
}

function showOmissions() {
  const lines = omissions();
  find("#left-out").hidden = !lines.length;
  find("#left-out ul").append(...lines.map((line) => make("li", line)));
}

// The command that commits this delta, and refuses any other.
function commitCommand() {
  const quoted = (word) => (/^[\w./:=@+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const flags = { SOURCE: "-source", STORE: "-store", SOURCE_OPTION: "-oo", SOURCE_DRIVER: "-if" };
  const words = ["ogrdelta", "commit", data.policy];
  for (const item of data.options) {
    const name = item.split("=")[0];
    if (flags[name]) words.push(flags[name], item.slice(name.length + 1));
  }
  if (option("FORCE")) words.push("-force");
  if (data.refusal || option("ACCEPT")) words.push("-accept");
  return [...words, "-id", data.DELTA_ID].map(quoted).join(" ");
}

function showFacts() {
  const facts = {
    "Commit this delta": isPending && changesIn(counts) && make("code", commitCommand()),
    "Delta id": data.policy && data.DELTA_ID,
    Policy: data.policy && `${data.policy}, version ${data.POLICY_VERSION}`,
    Key: data.IDENTITY_COLUMN,
    CRS: data.crs.spatial && (data.crs.name ?? "none"),
    "Made by": `ogrdelta ${data.version}`,
  };
  for (const [name, value] of Object.entries(facts)) if (value) find("#facts").append(make("dt", name), make("dd", value));
  find("#licence").hidden = !window.L;
}
