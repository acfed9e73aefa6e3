// A dataset: a row for each layer, why any is refused, and the way from one layer's view to another's.
const addressOf = (layer) => `#layer-${(data.whole ?? data).layers.indexOf(layer) + 1}`;
const linkTo = (layer) => Object.assign(make("a", ...spelt(layer.LAYER)), { href: addressOf(layer) });
const isAlarming = (layer) => Boolean(layer.refusal || layer.GUARDS);

// What needs a look comes first.
function inOrderOfNeed(layers) {
  const need = (layer) => (isAlarming(layer) ? 3 : layer.heldRows ? 2 : changesIn(countsOf(layer)) || schemaChanges(layer).length ? 1 : 0);
  return [...layers].sort((a, b) => need(b) - need(a));
}

function remarksOnLayer(layer) {
  const schema = schemaChanges(layer).length, doubtful = Number(layer.UNSURE ?? 0);
  const alarm = isStopped(layer) ? "Bad rows" : layer.refusal ? "Refused" : layer.GUARDS && "Guard overridden";
  const notes = [
    schema ? `${plural(schema, "change")} of schema` : (layer.ADDED_COLUMNS || layer.REMOVED_COLUMNS) && "the columns differ",
    doubtful && `${grouped(doubtful)} doubtful`,
    isDelivery && !Number(layer.SCAN_COUNT) && Number(data.LAST_RUN) && "its first run",
  ];
  return [alarm ? make("b.refused", `${alarm} `) : null, listOf(notes.filter(Boolean))];
}

// The changes as parts of all the layer's rows.
function shareBar(own) {
  const parts = CHANGES.filter((kind) => own[kind]).map((kind) => {
    const part = make(`div.${kind}`);
    part.style.width = `${(100 * own[kind]) / (changesIn(own) + own.unchanged)}%`;
    return part;
  });
  return isNet ? null : make("div.share", ...parts);
}

function layerLine(layer) {
  const own = countsOf(layer);
  const cells = shownKinds.map((kind) => make(own[kind] ? "td.count" : "td.count.absent", grouped(own[kind])));
  const line = make("tr", make("th", linkTo(layer)), ...cells, make("td", shareBar(own)), make("td", layer.IDENTITY_COLUMN ?? ""), make("td", ...remarksOnLayer(layer)));
  line.onclick = () => (location.hash = addressOf(layer));
  return line;
}

function loneLines(item, source) {
  const note = () => Object.assign(make("td.absent", `Only ${source} has it, so it is not compared.`), { colSpan: shownKinds.length + 3 });
  return (data[item]?.split("\n") ?? []).map((name) => make("tr.lone", make("th", ...spelt(name)), note()));
}

function showRefusals(layers) {
  const refused = layers.filter((layer) => layer.refusal);
  const reasons = (layer) => Object.assign(make("details", make("summary", linkTo(layer)), make("pre", layer.refusal)), { open: refused.length <= 3 });
  const advice = `The layers go ahead together or not at all. To go on without some rows of one, make this report again with -hold ${quoted(`${refused[0].LAYER}: CONDITION`)}, which may be repeated.`;
  find("#refusal pre").replaceWith(...refused.map(reasons), make("p.note", advice));
}

function showLayers() {
  const layers = inOrderOfNeed(data.layers), changed = layers.filter((layer) => changesIn(countsOf(layer))).length;
  const heads = shownKinds.map((kind) => make(`th.count.${kind}`, make("i.swatch"), ` ${labelOf(kind)}`));
  find("#layers h2 span").textContent = `Rows changed in ${grouped(changed)} of ${plural(layers.length, "layer")}. Choose one to see its changes and its map.`;
  find("#layers thead").append(make("tr", make("th", "Layer"), ...heads, make("th", isNet ? "" : "Share of its rows"), make("th", "Key"), make("th")));
  find("#layers tbody").append(...loneLines("REMOVED_LAYERS", data.older), ...loneLines("ADDED_LAYERS", data.newer), ...layers.map(layerLine));
  find("#layers").hidden = false;
  find("#explorer").hidden = true;
  if (data.refusal) showRefusals(layers);
}

function showNavigation() {
  const { layers } = data.whole, choice = find("#other-layer");
  const label = (layer) => `${layer.LAYER} (${layer.refusal ? "refused" : plural(changesIn(countsOf(layer)), "change")})`;
  choice.append(...inOrderOfNeed(layers).map((layer) => new Option(label(layer), addressOf(layer))));
  choice.value = addressOf(layers[data.index]);
  choice.onchange = () => (location.hash = choice.value);
  find("#to-whole").textContent = `‹ All layers${data.pending ? ", which are approved together" : ""}`;
  find("nav").hidden = false;
}
