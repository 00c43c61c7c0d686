// The sortable table: of functions, or of whatever else the menu says. A search narrows functions.

import {
  byId,
  element,
  hideTooltip,
  onClicks,
  onPointerLeave,
  showText,
  showTooltip,
} from "../dom.js";
import {
  compareText,
  describeChange,
  describeShare,
  formatCount,
  formatDelta,
  formatShare,
  formatValue,
} from "../format.js";
import { memo } from "../memo.js";
import {
  rowsByContext,
  rowsByFunction,
  rowsByModule,
  rowsOfComparison,
} from "../model/breakdown.js";
import { isNoise } from "../model/sums.js";
import { describeOrigin } from "./box_facts.js";

const ROWS_AT_A_TIME = 100;

/** By the state's `by`: the menu's words, and the title over the names. The first is the usual. */
const GROUPINGS = new Map([
  ["function", ["By function", "Function"]],
  ["module", ["By module", "Module"]],
  ["process", ["By process", "Process"]],
  ["thread", ["By thread", "Thread"]],
  ["comm", ["By thread name", "Thread name"]],
  ["container", ["By container", "Container"]],
]);
const COMPARED_PARTS = new Map([
  ["self", ["Functions by self", "Function"]],
  ["total", ["Functions by total", "Function"]],
]);

/** A cell with a share, and a bar behind it. */
export function shareCell(value, whole) {
  const cell = element("td", { className: "number share" }, formatShare(value, whole));
  cell.style.backgroundSize = `${(100 * value) / whole}% 70%`;
  return cell;
}

function numberCell(text, kind = "") {
  return element("td", { className: `number ${kind}` }, text);
}

function changeCell(row, measure) {
  const kind = isNoise(row) ? "noise" : row.after > row.before ? "grew" : "shrank";
  return numberCell(formatDelta(row.after - row.before, measure), kind);
}

/** Each has a key and a title; numbers have a `rank`, and text is the row's under the key. */
function listColumns(by, nameTitle, { sum }, measure) {
  const number = (key, title, cell, rank = (row) => row[key]) => ({ key, title, cell, rank });
  const share = (key, title) => number(key, title, (row) => shareCell(row[key], sum));
  const value = (key, title) =>
    number(key, title, (row) => numberCell(formatValue(row[key], measure)));
  const name = {
    key: "name",
    title: nameTitle,
    cell: (row) => element("td", {}, element("button", { disabled: !row.choice }, row.name)),
  };
  const detail = (title) => ({
    key: "detail",
    title,
    cell: (row) => element("td", { className: "detail" }, row.detail),
  });
  if (COMPARED_PARTS.has(by)) {
    const size = (row) => Math.abs(row.after - row.before);
    const change = number("change", "Change", (row) => changeCell(row, measure), size);
    return [change, value("before", "Before"), value("after", "After"), name];
  }
  if (by === "function" || by === "module") {
    const last = detail(by === "module" ? "Path" : "Module");
    return [share("self", "Self"), share("total", "Total"), name, last];
  }
  return [share("self", "Share"), { ...value("self", "Amount"), key: "amount" }, name];
}

function describeRow(row, { weights, measure }) {
  const share = (value) => describeShare(value, weights.sum, measure);
  const origin = row.fn ? describeOrigin(row.fn) : [row.detail];
  if (weights.sides) return [row.name, describeChange(row, measure), ...origin];
  const amounts = row.total
    ? `Total ${share(row.total)}, self ${share(row.self)}`
    : share(row.self);
  return [row.name, amounts, ...origin];
}

export class TablePanel {
  #rows = [];
  #columns = [];

  constructor(viewer) {
    this.viewer = viewer;
    this.table = byId("functions");
    this.body = this.table.tBodies[0];
    this.groupings = viewer.view.profile.comparison ? COMPARED_PARTS : GROUPINGS;
    byId("by").append(...[...this.groupings].map(([by, [words]]) => new Option(words, by)));
    byId("by").addEventListener("change", ({ target }) =>
      viewer.change({ by: target.value, sort: "", tab: "table" }),
    );
    onClicks({ more: () => this.#addRows() });
    this.#listenToRows();
  }

  #listenToRows() {
    const { body, viewer } = this;
    const rowOf = ({ target }) => this.#rows[target.closest("tr")?.sectionRowIndex];
    const tell = (event, at) =>
      rowOf(event) && showTooltip(at, describeRow(rowOf(event), viewer.view));
    body.addEventListener("pointermove", (event) => tell(event, event));
    body.addEventListener("focusin", (event) => {
      const { left, bottom } = event.target.getBoundingClientRect();
      if (event.target.matches(":focus-visible")) tell(event, { x: left, y: bottom - 12 });
    });
    body.addEventListener("click", (event) => {
      const { choice } = rowOf(event) ?? {};
      if (event.pointerType === "touch") tell(event, event);
      if (choice) viewer.change(choice);
    });
    onPointerLeave(body, hideTooltip);
  }

  #listRows = memo((by, framing, weights, matches) => {
    const { view } = this.viewer;
    if (weights.sides) return rowsOfComparison(framing, weights, matches, by);
    if (by === "function") return rowsByFunction(framing, weights, matches);
    if (by === "module") return rowsByModule(framing, weights);
    return rowsByContext(view.profile, view.lanes, view.samples, view.selection, by);
  });

  #showHeadings = memo((by, weights, measure) => {
    const heading = ({ key, title, rank }) => {
      const onclick = () => this.viewer.change({ sort: key === this.sort ? `-${key}` : key });
      const cell = element(
        "th",
        { className: rank ? "number" : "" },
        element("button", { onclick }, title),
      );
      cell.dataset.column = key;
      return cell;
    };
    this.#columns = listColumns(by, this.groupings.get(by)[1], weights, measure);
    this.table.tHead.rows[0].replaceChildren(...this.#columns.map(heading));
  });

  /** Numbers go from the largest and text from A, unless the order is reversed. */
  #fill = memo((rows, sort) => {
    const columns = this.#columns;
    const column = columns.find(({ key }) => key === sort.replace("-", "")) ?? columns[0];
    const byRank = ({ rank }, a, b) => rank(b) - rank(a);
    const compare = (a, b) =>
      (column.rank ? byRank(column, a, b) : compareText(a[column.key], b[column.key])) ||
      byRank(columns[0], a, b) ||
      byRank(columns[1], a, b);
    const reversed = sort.startsWith("-");
    this.sort = sort || column.key;
    this.#rows = rows.toSorted(reversed ? (a, b) => compare(b, a) : compare);
    columns.forEach((other, i) => {
      const order = Boolean(column.rank) === reversed ? "ascending" : "descending";
      this.table.tHead.rows[0].cells[i].ariaSort = other === column ? order : "none";
    });
    this.body.replaceChildren();
    this.#addRows();
  });

  #addRows() {
    const { body } = this;
    const rows = this.#rows.slice(body.rows.length, body.rows.length + ROWS_AT_A_TIME);
    body.append(
      ...rows.map((row) => element("tr", {}, ...this.#columns.map(({ cell }) => cell(row)))),
    );
    const left = this.#rows.length - body.rows.length;
    showText("more", left > 0 && `${formatCount(left)} more…`);
  }

  render() {
    const { view } = this.viewer;
    const { state, weights } = view;
    const by = this.groupings.has(state.by) ? state.by : [...this.groupings.keys()][0];
    byId("by").value = by;
    byId("by").hidden = byId("table").hidden = view.tab !== "table";
    if (view.tab !== "table") return;
    this.#showHeadings(by, weights, view.measure);
    this.#fill(this.#listRows(by, view.framing, weights, view.matches), state.sort);
    [...this.body.rows].forEach((line, i) => {
      line.ariaCurrent = this.#rows[i].fn?.name === state.function;
    });
  }
}
