// The chosen function's hot lines, with their source if the page has it.

import { byId, element } from "../dom.js";
import { formatValue } from "../format.js";
import { memo } from "../memo.js";
import { listLines } from "../model/lines.js";
import { shareCell } from "./table.js";

function note(text) {
  return element("p", { className: "note" }, text);
}

function lineRow({ line, self, total, text = "" }, previous, { sum }, measure) {
  const share = (value) => (value > 0 ? shareCell(value, sum) : element("td"));
  return element(
    "tr",
    { className: previous && previous.line !== line - 1 ? "after-gap" : "" },
    share(self),
    share(total),
    element("td", { className: "number" }, total > 0 ? formatValue(total, measure) : ""),
    element("td", { className: "number detail" }, line || "?"),
    element("td", { className: "source" }, text),
  );
}

function fileTable({ path, note: remark, lines }, weights, measure) {
  const titles = ["Self", "Total", "", "Line", ""];
  const body = element("tbody");
  lines.forEach((line, i) => body.append(lineRow(line, lines[i - 1], weights, measure)));
  const head = element("tr", {}, ...titles.map((title) => element("th", {}, title)));
  return [
    element("h3", {}, path),
    remark ? note(`This file ${remark}.`) : "",
    element("table", {}, element("thead", {}, head), body),
  ];
}

export class LinesPanel {
  constructor(viewer) {
    this.viewer = viewer;
  }

  #fill = memo((profile, framing, weights, chosen, measure) => {
    const { files, unplaced, why } = listLines(profile, framing, weights, chosen);
    const part = files.length > 0 ? ` for ${formatValue(unplaced, measure)} of its self` : "";
    const lacksLines = why && (files.length === 0 || unplaced > 0);
    byId("lines").replaceChildren(
      lacksLines ? note(`No line information${part}: ${why}`) : "",
      files.length === 0 && !why ? note("It has no lines with samples here.") : "",
      ...files.flatMap((file) => fileTable(file, weights, measure)),
      files.length > 0 && !profile.sources ? note("To see the source, export with --source.") : "",
    );
    this.#revealHottest(files.flatMap(({ lines }) => lines));
  });

  #revealHottest(lines) {
    const scroller = byId("lines");
    const hottest = lines.reduce((best, { total }, i) => (total > lines[best].total ? i : best), 0);
    const row = scroller.querySelectorAll("tbody tr")[hottest];
    if (!row) return;
    const below = row.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
    scroller.scrollTop += below - scroller.clientHeight / 2;
  }

  render() {
    const { profile, framing, weights, chosen, measure } = this.viewer.view;
    const shown = chosen && !profile.comparison;
    byId("lines-panel").hidden = !shown;
    if (shown) this.#fill(profile, framing, weights, chosen, measure);
  }
}
