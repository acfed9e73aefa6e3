// Turns the rows' shapes into plane coordinates. A part is [dimension, path, ...]; a path is x, y, x, y, ...
const partsOf = (row) => (row.oldShape ? row.shape.concat(row.oldShape) : row.shape);

function eachPath(row, visit) {
  for (const part of partsOf(row)) for (let i = 1; i < part.length; i++) visit(part[i], part);
}

function decode(path) {
  for (let i = 0, x = 0, y = 0; i < path.length; i += 2) {
    path[i] = (x += path[i]) * data.crs.step;
    path[i + 1] = (y += path[i + 1]) * data.crs.step;
  }
}

// An edge of over 180° goes the short way, across the antimeridian. One from edge to edge of the world does not,
// nor do those of a ring around a pole.
function unwrap(path, part) {
  const turns = [0];
  for (let i = 2; i < path.length; i += 2) {
    const jump = path[i] - path[i - 2], crosses = Math.abs(jump) > 180 && Math.abs(jump) < 360 - 1e-6;
    turns.push(turns[turns.length - 1] - (crosses ? Math.sign(jump) : 0));
  }
  if (part[0] === 2 && turns[turns.length - 1]) return;
  for (let i = 0; i < path.length; i += 2) path[i] += 360 * turns[i / 2];
}

function widen(box, path) {
  for (let i = 0; i < path.length; i += 2) {
    box[0] = Math.min(box[0], path[i]);
    box[1] = Math.min(box[1], path[i + 1]);
    box[2] = Math.max(box[2], path[i]);
    box[3] = Math.max(box[3], path[i + 1]);
  }
  return box;
}

const noBox = () => [Infinity, Infinity, -Infinity, -Infinity];
const isBox = (box) => box[0] <= box[2];
const boxOfAll = (some) => some.reduce((box, row) => (isBox(row.box) ? widen(box, row.box) : box), noBox());

// Where a link meets a shape: halfway along its largest part if that is a line, else amid that part.
function anchorOf(shape) {
  const [dimension, path] = shape.reduce((best, part) => (part[1]?.length > best[1].length ? part : best), [0, []]);
  if (!path.length) return null;
  if (dimension !== 1 || path.length < 4) {
    const box = widen(noBox(), path);
    return [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
  }
  const lengthTo = (i) => Math.hypot(path[i] - path[i - 2], path[i + 1] - path[i - 1]);
  let left = 0, i;
  for (i = 2; i < path.length; i += 2) left += lengthTo(i) / 2;
  for (i = 2; i < path.length - 2 && left > lengthTo(i); i += 2) left -= lengthTo(i);
  const share = left / lengthTo(i) || 0;
  return [path[i - 2] + share * (path[i] - path[i - 2]), path[i - 1] + share * (path[i + 1] - path[i - 1])];
}

// The links that lead to a row, each [from, to]: from its old shape if matching paired the two, and from its parents.
function linksTo(row) {
  if (row.notes === NO_NOTES) return NOBODY;
  const origins = () => [...(row.notes.confidence && row.oldShape ? [row] : []), ...row.parents];
  return (row.links ??= origins()
    .map((origin) => [anchorOf(origin.oldShape ?? origin.shape), anchorOf(row.shape)])
    .filter(([from, to]) => from && to));
}

// Puts the map's seam at Greenwich if that brings the shapes closer together.
function gatherLongitudes() {
  const seamAt = (west) => (path) => {
    const [low, , high] = widen(noBox(), path);
    return -360 * Math.floor(((low + high) / 2 - west) / (360 + 1e-9));
  };
  const widthWith = (shiftOf) => {
    const all = noBox();
    for (const row of rows) eachPath(row, (path) => {
      const box = widen(noBox(), path), shift = shiftOf(path);
      if (path.length) widen(all, [box[0] + shift, 0, box[2] + shift, 0]);
    });
    return all[2] - all[0];
  };
  const [usual, pacific] = [seamAt(-180), seamAt(0)];
  const shiftOf = widthWith(pacific) < 0.75 * widthWith(usual) ? pacific : usual;
  for (const row of rows) eachPath(row, (path) => {
    const shift = shiftOf(path);
    for (let i = 0; i < path.length; i += 2) path[i] += shift;
  });
}

// Gives each row its box, and returns the box of all.
function placeShapes() {
  const measure = () => rows.forEach((row) => {
    row.box = noBox();
    eachPath(row, (path) => widen(row.box, path));
  });
  rows.forEach((row) => eachPath(row, decode));
  measure();
  const [west, , east] = boxOfAll(rows);
  // Coordinates far outside the globe are in the wrong CRS, and stay as they are.
  if (data.crs.angular && east - west > 180 && west >= -361 && east <= 361) {
    rows.forEach((row) => eachPath(row, unwrap));
    gatherLongitudes();
    measure();
  }
  return boxOfAll(rows);
}
