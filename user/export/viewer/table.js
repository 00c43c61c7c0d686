import { byId, element } from "./dom.js";
import { baseName, compareText, formatCount, formatShare, formatValue } from "./format.js";
import { weighFunctions } from "./selection.js";

const ROWS_AT_A_TIME = 100;

/** The sortable table of functions. A search leaves only those that match. */
export class FunctionTable {
  column = "self";
  descending = true;

  constructor(table, profile, onChoose) {
    this.table = table;
    this.profile = profile;
    this.onChoose = onChoose;
    for (const heading of table.tHead.rows[0].cells) {
      heading.addEventListener("click", () => this.#sortBy(heading.dataset.column));
    }
    byId("more").addEventListener("click", () => this.#addRows());
  }

  show(weights, matches) {
    if (weights !== this.weights) this.sums = weighFunctions(this.profile, weights);
    this.weights = weights;
    this.listed = [];
    this.profile.functions.forEach(({ kind }, fn) => {
      const wanted = matches ? matches[fn] : kind !== "marker" || this.sums.self[fn] > 0;
      if (wanted && this.sums.total[fn] > 0) this.listed.push(fn);
    });
    this.#fill();
  }

  #sortBy(column) {
    this.descending = column === this.column ? !this.descending : column in this.sums;
    this.column = column;
    this.#fill();
  }

  #comparison() {
    const { functions } = this.profile;
    const { self, total } = this.sums;
    return {
      self: (a, b) => self[a] - self[b] || total[a] - total[b],
      total: (a, b) => total[a] - total[b] || self[a] - self[b],
      name: (a, b) => compareText(functions[a].name, functions[b].name),
      module: (a, b) =>
        compareText(baseName(functions[a].module), baseName(functions[b].module)) ||
        self[b] - self[a],
    }[this.column];
  }

  #fill() {
    const compare = this.#comparison();
    this.listed.sort(this.descending ? (a, b) => compare(b, a) : compare);
    for (const heading of this.table.tHead.rows[0].cells) {
      const order = this.descending ? "descending" : "ascending";
      heading.setAttribute("aria-sort", heading.dataset.column === this.column ? order : "none");
    }
    this.table.tBodies[0].replaceChildren();
    this.#addRows();
  }

  #addRows() {
    const [body] = this.table.tBodies;
    const shown = body.rows.length;
    body.append(...this.listed.slice(shown, shown + ROWS_AT_A_TIME).map((fn) => this.#row(fn)));
    const left = this.listed.length - body.rows.length;
    Object.assign(byId("more"), { hidden: left === 0, textContent: `${formatCount(left)} more…` });
  }

  #shareCell(value) {
    const { sum, event } = this.weights;
    const cell = element(
      "td",
      { className: "share", title: formatValue(value, event) },
      formatShare(value, sum),
    );
    cell.style.backgroundSize = `${(100 * value) / sum}% 70%`;
    return cell;
  }

  #row(fn) {
    const { name, module } = this.profile.functions[fn];
    const choose = element("button", { title: name, onclick: () => this.onChoose(name) }, name);
    return element(
      "tr",
      {},
      this.#shareCell(this.sums.self[fn]),
      this.#shareCell(this.sums.total[fn]),
      element("td", {}, choose),
      element("td", { title: module }, baseName(module)),
    );
  }
}
