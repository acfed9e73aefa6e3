// Leaflet pans and zooms. All shapes go on one canvas, because a layer for each would not do for 100,000.
const DOT = 4; // the radius of a point, in pixels; a shape smaller than a dot is drawn as one
const REACH = 6; // how near a click must be
const CROWD = 1000; // rows of one kind in view
const OLD = { fill: "#33333322", stroke: "#333333", dashes: [5, 4] };
const LINK = getComputedStyle(document.documentElement).getPropertyValue("--link").trim();

const STYLES = Object.fromEntries(KINDS.map((kind) => {
  const colour = getComputedStyle(document.documentElement).getPropertyValue(`--${kind}`).trim();
  return [kind, { colour, fill: colour + (kind === "unchanged" ? "33" : "99"), stroke: colour, dashes: [] }];
}));

// The layer's own coordinates, with longitudes shortened as at the middle latitude.
function planeOf(extent) {
  const latitude = Math.min(Math.abs(extent[1] + extent[3]) / 2, 80);
  const squeeze = data.crs.angular ? Math.cos((latitude * Math.PI) / 180) : 1;
  return L.extend({}, L.CRS.Simple, {
    transformation: new L.Transformation(squeeze, -squeeze * extent[0], -1, extent[3]),
    distance: (a, b) => Math.hypot((a.lng - b.lng) * squeeze, a.lat - b.lat) * (data.crs.metres ?? 1),
    squeeze,
  });
}

class DeltaMap {
  constructor(extent, onPick) {
    const finest = Math.log2(0.5 / data.crs.step);
    this.map = L.map("map", {
      crs: planeOf(extent), minZoom: -40, maxZoom: finest, zoomSnap: 0, zoomAnimation: false,
      wheelPxPerZoomLevel: 40, attributionControl: false,
    });
    this.canvas = this.map.getPane("overlayPane").appendChild(make("canvas"));
    this.pen = this.canvas.getContext("2d");
    this.rows = [];
    this.fit(extent);
    this.map.setMinZoom(this.map.getZoom() - 3);
    this.map.on("moveend zoom resize", () => this.redraw());
    this.map.on("click", (event) => onPick(this.rowsAt(event.containerPoint)));
    this.map.on("mousemove", (event) => this.showPosition(event.latlng));
    if (data.crs.metres !== null) this.addScale();
    this.showPosition(null);
  }

  remove() {
    this.map.off("moveend zoom resize").remove();
    cancelAnimationFrame(this.frame);
  }

  addScale() {
    const bar = make("div.leaflet-control-scale-line");
    const update = () => {
      const perPixel = data.crs.metres / 2 ** this.map.getZoom(), power = 10 ** Math.floor(Math.log10(120 * perPixel));
      const length = power * [5, 2, 1].find((factor) => factor * power <= 120.001 * perPixel);
      bar.style.width = `${length / perPixel}px`;
      bar.textContent = distance(length);
    };
    Object.assign(L.control({ position: "bottomleft" }), { onAdd: () => bar }).addTo(this.map);
    this.map.on("zoomend", update);
    update();
  }

  showPosition(at) {
    const digits = data.crs.step < 1e-6 ? 6 : 2;
    const x = at && (data.crs.angular ? L.Util.wrapNum(at.lng, [-180, 180], true) : at.lng);
    find("#position").textContent = at ? `${x.toFixed(digits)}, ${at.lat.toFixed(digits)}` : data.crs.name ?? "No CRS";
  }

  fit(box) {
    if (!isBox(box)) return;
    // A lone point gets some surroundings.
    const margin = box[0] === box[2] && box[1] === box[3] ? 20 / (data.crs.metres ?? 20) : 0;
    const bounds = [[box[1] - margin, box[0] - margin], [box[3] + margin, box[2] + margin]];
    this.map.fitBounds(bounds, { padding: [36, 36], animate: false });
  }

  show(shown, fits) {
    // Changes lie over unchanged rows, and a rare kind over a common one.
    const weight = (kind) => (kind === "unchanged" ? Number.MAX_VALUE : listed[kind]);
    const order = [...KINDS].sort((a, b) => weight(b) - weight(a));
    this.rows = order.flatMap((kind) => shown.filter((row) => row.kind === kind && isBox(row.box)));
    find("#no-shapes").hidden = this.rows.length > 0;
    find("#link-legend").hidden = !this.rows.some((row) => linksTo(row).length);
    if (fits) this.fit(boxOfAll(this.rows));
    this.redraw();
  }

  select(row) {
    this.selected = row;
    this.redraw();
  }

  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  // How coordinates become pixels of the map's element just now.
  look() {
    const corner = this.map.containerPointToLatLng([0, 0]), scale = 2 ** this.map.getZoom();
    const across = scale * this.map.options.crs.squeeze;
    this.x = (x) => (x - corner.lng) * across;
    this.y = (y) => (corner.lat - y) * scale;
  }

  within(left, top, right, bottom) {
    const { x, y } = this;
    return this.rows.filter(({ box }) => x(box[2]) >= left && x(box[0]) <= right && y(box[1]) >= top && y(box[3]) <= bottom);
  }

  isSpeck({ box }, size = 2 * DOT) {
    return this.x(box[2]) - this.x(box[0]) < size && this.y(box[1]) - this.y(box[3]) < size;
  }

  // The canvas reaches beyond the view, so that a drag shows no blank edge.
  draw() {
    const { pen, canvas } = this, size = this.map.getSize(), spare = size.divideBy(4).round();
    const ratio = window.devicePixelRatio, whole = size.add(spare.multiplyBy(2));
    L.DomUtil.setPosition(canvas, this.map.containerPointToLayerPoint([-spare.x, -spare.y]));
    Object.assign(canvas, { width: whole.x * ratio, height: whole.y * ratio });
    Object.assign(canvas.style, { width: `${whole.x}px`, height: `${whole.y}px` });
    pen.setTransform(ratio, 0, 0, ratio, spare.x * ratio, spare.y * ratio);
    pen.lineJoin = "round";
    this.look();
    this.frameBox = L.bounds([-spare.x - 9, -spare.y - 9], size.add(spare).add([9, 9]));
    const seen = this.within(-spare.x, -spare.y, size.x + spare.x, size.y + spare.y), tally = {};
    for (const { kind } of seen) tally[kind] = (tally[kind] ?? 0) + 1;
    // A crowd gets small dots and no dashes, which are clearer and much quicker.
    const isDot = (row) => this.isSpeck(row, tally[row.kind] > 10 * CROWD ? 2 * DOT : DOT);
    const old = tally.updated > CROWD ? { ...OLD, dashes: [] } : OLD;
    this.dotKind = null;
    for (const row of seen) if (row.oldShape && !isDot(row)) this.paint(row.oldShape, old, 1.2);
    for (const row of seen) {
      if (isDot(row)) this.paintDot(row, tally[row.kind] > CROWD);
      else this.paint(row.shape, STYLES[row.kind], 1.2);
    }
    const links = seen.flatMap(linksTo);
    if (links.length <= 10 * CROWD) for (const link of links) this.paintLink(link, 1.5);
    if (this.selected && isBox(this.selected.box)) this.paintSelected(this.selected);
  }

  // An arrow, unless it would be shorter than its head.
  paintLink([from, to], width) {
    if (Math.hypot(this.x(to[0]) - this.x(from[0]), this.y(to[1]) - this.y(from[1])) < 3 * DOT) return;
    this.paint([[1, [...from, ...to]]], { stroke: LINK, dashes: [] }, width - 1);
    this.paintArrowhead([...from, ...to], LINK, 3 * width + 5);
    this.pen.fillRect(this.x(from[0]) - width - 1, this.y(from[1]) - width - 1, 2 * width + 2, 2 * width + 2);
  }

  paintArrowhead(path, colour, size) {
    const { pen } = this, [x, y] = [this.x(path.at(-2)), this.y(path.at(-1))];
    const angle = Math.atan2(y - this.y(path.at(-3)), x - this.x(path.at(-4)));
    pen.beginPath();
    pen.moveTo(x, y);
    for (const turn of [-0.45, 0.45]) pen.lineTo(x - size * Math.cos(angle + turn), y - size * Math.sin(angle + turn));
    pen.fillStyle = colour;
    pen.fill();
  }

  paintDot({ box, kind }, crowded) {
    const x = (box[0] + box[2]) / 2, y = (box[1] + box[3]) / 2;
    if (!crowded) return this.paint([[0, [x, y]]], STYLES[kind], 1);
    if (this.dotKind !== kind) this.pen.fillStyle = STYLES[kind].colour;
    this.dotKind = kind;
    this.pen.fillRect(Math.round(this.x(x)) - 2, Math.round(this.y(y)) - 2, 4, 4);
  }

  paintSelected(row) {
    const { pen } = this;
    if (row.oldShape) this.paint(row.oldShape, OLD, 2);
    this.paint(row.shape, { ...STYLES[row.kind], stroke: "#000000" }, 2.2);
    if (row.notes.reversed) for (const part of row.shape) if (part[0] === 1) this.paintArrowhead(part[1], "#000000", 16);
    const onward = row.children.map((child) => [anchorOf(row.oldShape ?? row.shape), anchorOf(child.shape)]);
    for (const link of [...linksTo(row), ...onward]) if (link[0] && link[1]) this.paintLink(link, 2.5);
    if (!this.isSpeck(row, 4 * DOT)) return;
    pen.strokeStyle = "#000000";
    pen.beginPath();
    pen.arc(this.x((row.box[0] + row.box[2]) / 2), this.y((row.box[1] + row.box[3]) / 2), 4 * DOT, 0, 2 * Math.PI);
    pen.stroke();
  }

  paint(shape, style, width) {
    const { pen } = this;
    this.dotKind = null;
    pen.setLineDash(style.dashes);
    for (const part of shape) {
      const isLine = part[0] === 1;
      this.trace(part);
      pen.fillStyle = (part[0] === 0 && style.colour) || style.fill;
      if (!isLine) pen.fill("evenodd");
      pen.strokeStyle = style.stroke;
      pen.lineWidth = isLine ? width + 1 : width;
      pen.stroke();
    }
  }

  // Makes the part the pen's path. It is clipped, because a canvas chokes on edges of millions of pixels.
  trace(part) {
    const { pen, frameBox } = this;
    pen.beginPath();
    for (const path of part.slice(1)) {
      let points = [];
      for (let i = 0; i < path.length; i += 2) points.push(L.point(this.x(path[i]), this.y(path[i + 1])));
      if (points.length === 1) {
        pen.moveTo(points[0].x + DOT, points[0].y);
        pen.arc(points[0].x, points[0].y, DOT, 0, 2 * Math.PI);
      } else if (part[0] === 2) {
        points = L.PolyUtil.clipPolygon(points, frameBox);
        points.forEach(({ x, y }, i) => (i ? pen.lineTo(x, y) : pen.moveTo(x, y)));
        pen.closePath();
      } else {
        this.traceLine(points);
      }
    }
  }

  traceLine(points) {
    for (let i = 1, end = null; i < points.length; i++) {
      const edge = L.LineUtil.clipSegment(points[i - 1], points[i], this.frameBox);
      if (!edge) continue;
      if (edge[0] !== end) this.pen.moveTo(edge[0].x, edge[0].y);
      end = edge[1];
      this.pen.lineTo(end.x, end.y);
    }
  }

  // The rows under a click: those that hold the point before those that are only near, and the small first.
  rowsAt({ x, y }) {
    const { pen } = this, hits = [];
    this.look();
    pen.save();
    pen.resetTransform();
    pen.setLineDash([]);
    pen.lineWidth = 2 * REACH;
    for (const row of this.within(x - REACH, y - REACH, x + REACH, y + REACH)) {
      const { box } = row, gap = Math.hypot(this.x((box[0] + box[2]) / 2) - x, this.y((box[1] + box[3]) / 2) - y);
      let rank = this.isSpeck(row) ? gap : Infinity;
      for (const part of rank < Infinity ? [] : partsOf(row)) {
        this.trace(part);
        if (part[0] < 2 && pen.isPointInStroke(x, y)) rank = Math.min(rank, REACH);
        else if (part[0] === 2 && pen.isPointInPath(x, y, "evenodd")) rank = Math.min(rank, 100);
        else if (pen.isPointInStroke(x, y)) rank = Math.min(rank, 200);
      }
      if (rank < Infinity) hits.push({ row, rank, size: box[2] - box[0] + box[3] - box[1] });
    }
    pen.restore();
    return hits.sort((a, b) => a.rank - b.rank || a.size - b.size).map((hit) => hit.row);
  }
}
