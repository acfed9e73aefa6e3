// Words for the changes that the eye would miss: characters without a picture, and shapes that look the same.
const CHARACTERS = {
  "\0": ["NUL", "null character"], "\t": ["tab", "tab"], "\n": ["LF", "line break"], "\r": ["CR", "carriage return"],
  " ": ["␣", "space"], "\u00a0": ["NBSP", "no-break space"], "\u00ad": ["SHY", "soft hyphen"],
  "\u200b": ["ZWSP", "zero-width space"], "\u200c": ["ZWNJ", "zero-width non-joiner"], "\u200d": ["ZWJ", "zero-width joiner"],
  "\u200e": ["LRM", "left-to-right mark"], "\u200f": ["RLM", "right-to-left mark"],
  "\u202f": ["NNBSP", "narrow no-break space"], "\ufeff": ["BOM", "byte order mark"],
};
const UNSEEN = /[\p{Cc}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;
// In running text, a single space between words, a line break and the joints of an emoji need no label.
const ODD = /(?<![\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?)(?![ \n])[\p{Cc}\p{Z}\p{Default_Ignorable_Code_Point}]|(?<=^|\s)[ ]|[ \n](?=$)| (?=\s)/gu;
const SCRIPTS = ["Latin", "Greek", "Cyrillic"].map((name) => [name, new RegExp(`\\p{Script=${name}}`, "u")]);
const MOST_LABELS = 200;

const codeOf = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
const scriptOf = (character) => SCRIPTS.find(([, pattern]) => pattern.test(character))?.[0];
const isUnseen = (text) => text.search(UNSEEN) >= 0;

function nameOf(character) {
  if (CHARACTERS[character]) return `${CHARACTERS[character][1]} (${codeOf(character)})`;
  if (isUnseen(character)) return `invisible character (${codeOf(character)})`;
  return `${scriptOf(character) ?? "the sign"} ${character} (${codeOf(character)})`;
}

// The stretch of a text as nodes, with a label on each invisible character. The style sheet draws the label, so
// that a copy of the text is still the value.
function spelt(text, from = 0, to = text.length, pattern = ODD) {
  const nodes = [];
  pattern.lastIndex = from;
  for (let found; nodes.length < 2 * MOST_LABELS && (found = pattern.exec(text)) && found.index < to; ) {
    const label = make("bdi.unseen", make("span", found[0]));
    label.dataset.label = CHARACTERS[found[0]]?.[0] ?? codeOf(found[0]);
    label.title = nameOf(found[0]);
    nodes.push(text.slice(from, found.index), label);
    from = pattern.lastIndex;
  }
  pattern.lastIndex = 0;
  return [...nodes, text.slice(from, to)];
}

// The lengths of what two texts share at their start and at their end.
function sharedEnds(text, other) {
  const [own, others] = [[...text], [...other]], most = Math.min(own.length, others.length);
  let start = 0, end = 0;
  while (start < most && own[start] === others[start]) start++;
  while (start + end < most && own[own.length - 1 - end] === others[others.length - 1 - end]) end++;
  return [own.slice(0, start).join("").length, own.slice(own.length - end).join("").length];
}

// The names of the characters that the text has more of than the other.
function surplus(text, other) {
  const tally = new Map();
  for (const character of text) tally.set(character, (tally.get(character) ?? 0) + 1);
  for (const character of other) tally.set(character, (tally.get(character) ?? 0) - 1);
  return [...tally].filter(([, count]) => count > 0).slice(0, 6)
    .map(([character, count]) => (count > 1 ? `${count} × ` : "") + nameOf(character));
}

// How two texts differ if they may look the same, or nothing.
function hiddenDifference(old, now) {
  const [a, b] = [old, now].map((text) => [...text.replace(UNSEEN, "").normalize("NFKC").replace(/\p{Pd}|\u2212/gu, "-")]);
  const mixes = (letter, other) => scriptOf(letter) && scriptOf(other) && scriptOf(letter) !== scriptOf(other);
  const differing = a.flatMap((letter, i) => (letter === b[i] ? [] : [[letter, b[i]]]));
  if (old === now || a.length !== b.length || differing.length > 3 || !differing.every((pair) => mixes(...pair))) return "";
  const lines = [["Removed", surplus(old, now)], ["Added", surplus(now, old)]].filter(([, names]) => names.length);
  return lines.map(([verb, names]) => `${verb}: ${names.join(", ")}.`).join(" ") || "Invisible characters changed places.";
}

const isColumn = (name) => data.columns.some((column) => bare(column.name) === bare(name));
const shapeCauses = data.causes.filter((cause) => cause.shift !== null || !isColumn(cause.column));
const shapeHasChanged = (row) => row.shift > 0 || shapeCauses.some((cause) => hasChanged(row, cause.column));

// What the map does not show of a changed shape: a word for the list, and a sentence.
function hiddenShapeChanges(row) {
  const { z, m, reversed, type, oldType, vertices } = row.notes, count = Math.abs(vertices);
  return row.notes === NO_NOTES || !shapeHasChanged(row) ? [] : [
    reversed && ["reversed", reversed > 1 ? `${grouped(reversed)} of its lines are reversed.` : "The line is reversed: it runs the other way now."],
    z && ["Z", `Its height (Z) changed by up to ${rounded(z)}.`],
    m && ["M", `Its measure (M) changed by up to ${rounded(m)}.`],
    type && ["type", `Its type changed from ${oldType} to ${type}.`],
    vertices && [!row.shift && "vertices", `It has ${grouped(count)} ${vertices > 0 ? "more" : "fewer"} ${count > 1 ? "vertices" : "vertex"}.`],
  ].filter(Boolean);
}

function shapeRemarks(row) {
  if (!shapeHasChanged(row)) return [];
  if (row.oldShape && !row.shape.length) return ["It has no shape now."];
  if (row.oldShape?.length === 0) return ["It had no shape before."];
  const hidden = hiddenShapeChanges(row).map(([, sentence]) => sentence);
  if (row.shift > 0) return [`The shape moved by up to ${distance(row.shift)}.`, ...hidden];
  if (row.shift === null) return hidden.length ? hidden : ["The shape changed."];
  return [...(hidden.length ? hidden : ["The shape is written differently, as with its vertices or parts in another order."]), "On the map it did not move."];
}
