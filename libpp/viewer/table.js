// Tables that sort, grow on demand, and take the arrow keys.

import { make } from "./dom.js";
import { grouped, percent } from "./numbers.js";
import { change, state } from "./state.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} value What it sorts by.
 * @property {(row: Row) => (Node | string)[] | string} [show] Else the value.
 * @property {string} [style] Class names. A "share" has a bar for its value.
 * @property {number} [full] The share that fills the bar; else 1.
 * @property {string} [width] As in CSS. Those without share what is left.
 * @property {string} [help]
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} [name] Makes it sortable: its order's key in the state.
 * @property {string} [order] The default: a title, after "-" if reversed.
 * @property {number} [limit] Rows shown at first.
 * @property {(row: Row) => string | number} [key] Tells rows apart, with `pick`.
 * @property {(row: Row, passing: boolean) => void} [pick]
 * @property {(row: Row) => boolean} [isCurrent]
 * @property {boolean} [followsFocus] The arrow keys pick, too.
 */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {(value: number) => string} format
 * @returns {Column<Row>}
 */
export function numberColumn(title, value, format = grouped, width = "84px") {
  return { title, value, show: (row) => format(value(row)), style: "number", width };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value From 0 to 1.
 * @returns {Column<Row>}
 */
export function shareColumn(title, value, width = "78px") {
  const format = (/** @type {number} */ share) => (share > 0 ? percent(share) : "");
  return { ...numberColumn(title, value, format, width), style: "number share" };
}

/**
 * Numbers start with the largest, and text with "a".
 * @template Row
 * @param {Row[]} items
 * @param {Column<Row>} column
 * @param {boolean} reversed
 */
function sorted(items, column, reversed) {
  const sign = isNumeric(column) === reversed ? 1 : -1;
  return items.map((item) => ({ item, value: column.value(item) }))
    .sort((a, b) => sign * (Number(a.value > b.value) - Number(a.value < b.value)))
    .map(({ item }) => item);
}

/** @param {{style?: string}} column */
function isNumeric({ style }) {
  return style?.includes("number") ?? false;
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {string | undefined} name
 * @param {string} order
 */
function headingCell(column, name, order) {
  const { title } = column;
  const cell = make("th", {
    className: isNumeric(column) ? "number" : "", title: column.help ?? "",
  }, title);
  cell.style.width = column.width ?? "";
  if (!name) return cell;
  const onclick = () => change({ [name]: order === title ? `-${title}` : title }, true);
  const button = make("button", { onclick }, title);
  button.dataset.key = `${name} by ${title}`;
  cell.replaceChildren(button);
  if (order === title || order === `-${title}`)
    cell.setAttribute("aria-sort",
      isNumeric(column) === (order === title) ? "descending" : "ascending");
  return cell;
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} item
 */
function bodyCell(column, item) {
  const content = column.show?.(item) ?? String(column.value(item));
  const cell = make("td", { className: column.style ?? "" }, ...[content].flat());
  if (!isNumeric(column)) cell.title = cell.textContent ?? "";
  else if (cell.classList.contains("share"))
    cell.style.setProperty("--part", `${100 * Number(column.value(item)) / (column.full || 1)}%`);
  return cell;
}

/**
 * @template Row
 * @param {HTMLTableRowElement} row
 * @param {Row} item
 * @param {TableOptions<Row>} options
 */
function makePickable(row, item, { pick, key, followsFocus }) {
  row.tabIndex = -1;
  row.dataset.key = String(key?.(item));
  row.onclick = (event) => pick?.(item, !event.isTrusted);
  row.onkeydown = (event) => {
    const next = {
      ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling,
    }[event.key];
    if (event.key === "Enter" && event.target === row) pick?.(item, false);
    if (!(next instanceof HTMLElement)) return;
    event.preventDefault();
    next.focus();
    if (followsFocus) next.click();
  };
}

/**
 * @template Row
 * @param {Row[]} items
 * @param {Column<Row>[]} columns
 * @param {TableOptions<Row>} options
 */
export function table(items, columns, options = {}) {
  const { name, pick, isCurrent, limit = 100 } = options;
  const order = (name && state[name]) || options.order || "";
  const sorter = columns.find(({ title }) => title === order.replace(/^-/, ""));
  const all = sorter ? sorted(items, sorter, order.startsWith("-")) : items;
  const body = make("tbody");
  const more = make("button", { className: "more" });

  /** @param {number} count */
  function showUpTo(count) {
    for (const item of all.slice(body.childElementCount, count)) {
      const row = make("tr", {}, ...columns.map((column) => bodyCell(column, item)));
      if (pick) makePickable(row, item, options);
      if (isCurrent?.(item)) row.setAttribute("aria-current", "true");
      body.append(row);
    }
    more.hidden = count >= all.length;
    more.textContent = `Show more of ${grouped(all.length)}`;
    more.onclick = () => showUpTo(count * 4);
  }
  showUpTo(limit);
  if (pick)
    (body.querySelector("[aria-current]") ?? body.firstElementChild)?.setAttribute("tabindex", "0");
  const head = make("tr", {}, ...columns.map((column) => headingCell(column, name, order)));
  return make("div", {}, make("table", {}, make("thead", {}, head), body), more);
}
