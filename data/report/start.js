// A dataset's page has a view of the whole, and one of each layer at #layer-N. Each starts from the blank page.
const report = JSON.parse(document.getElementById("data").textContent);
const page = document.getElementById("page"), blank = page.cloneNode(true);
let current = null;

// The whole is shown like a layer that has no rows.
function wholeData() {
  const heldRows = report.layers.reduce((sum, layer) => sum + layer.heldRows, 0);
  return { ...report, heldRows, columns: [], causes: [], rows: [], crs: { undrawn: [] } };
}

// A layer has its own items, which are in upper case, and the rest from the whole. The map alters its rows.
function layerData(index) {
  const layer = structuredClone(report.layers[index]);
  const shared = Object.entries(report).filter(([name]) => name !== name.toUpperCase() && name !== "layers");
  const giversOf = (warning) => warning.split(": ")[0].replace(/ and \d+ more$/, "").split(", ");
  const warnings = report.warnings.filter((warning) => warning.startsWith(`${layer.LAYER}: `) || giversOf(warning).includes(layer.LAYER));
  return { ...Object.fromEntries(shared), ...layer, warnings, whole: report, index };
}

function followAddress() {
  const index = Number(/^#layer-(\d+)$/.exec(location.hash)?.[1]) - 1, focus = document.activeElement?.id;
  current?.map?.remove();
  page.replaceChildren(...blank.cloneNode(true).childNodes);
  current = showView(report.layers[index] ? layerData(index) : wholeData());
  if (focus) document.getElementById(focus)?.focus();
  scrollTo(0, 0);
}

if (report.layers) {
  addEventListener("hashchange", followAddress);
  followAddress();
} else {
  showView(report);
}
