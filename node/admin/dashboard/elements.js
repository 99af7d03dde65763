// Builds the page's elements. Strings only ever become text nodes or attribute values.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const span = (kind, ...children) => html("span", { class: kind }, ...children);
export const badge = (kind, text) => span(`badge ${kind}`, text);
export const note = (text) => html("p", { class: "muted" }, text);
export const code = (text) => html("code", { title: text }, text);

// A column is its heading and, optionally, its class.
export function table(columns, rows, whenEmpty) {
  if (rows.length === 0) return note(whenEmpty);
  const line = (tag, cells) =>
    html("tr", {}, ...cells.map((cell, i) => html(tag, { class: columns[i][1] ?? "" }, cell)));
  const headings = columns.map(([heading]) => heading);
  return html("table", {}, line("th", headings), ...rows.map((row) => line("td", row)));
}

// Replaces a panel's contents, unless the reader has selected some of them.
export function show(id, ...children) {
  const body = document.querySelector(`#${id} > div`);
  const selection = document.getSelection();
  if (!selection.isCollapsed && body.contains(selection.anchorNode)) return;
  body.replaceChildren(...children);
}
