// Everything reaches the page as text nodes; no string is ever parsed as HTML.
const find = (selector) => document.querySelector(selector);

// make("td.note", "text", child)
function make(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter((child) => child !== null));
  return element;
}

const grouped = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const rounded = (number) => number.toLocaleString("en", { maximumSignificantDigits: 3 });

const listOf = (items) => items.join(", ");

function distance(length) {
  if (data.crs.metres === null) return `${rounded(length)} units`;
  if (length >= 1000) return `${rounded(length / 1000)} km`;
  return length >= 0.1 ? `${rounded(length)} m` : `${rounded(length * 1000)} mm`;
}
