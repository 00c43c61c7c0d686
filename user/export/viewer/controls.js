// The header and the bars of buttons: they show the state, and ask for changes to it.

import { byId, element, onKeys } from "./dom.js";
import { describeValue, formatCount, formatMoment, formatShare, formatValue } from "./format.js";
import { nameLane } from "./lanes.js";
import { WAIT_COLOURS } from "./palette.js";

const MOST_CHOICES = 1000;

/** A menu of the values that contexts have for one property, the most sampled first. */
class ContextMenu {
  constructor(select, everything, counts, choose) {
    this.select = select;
    const busiest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_CHOICES);
    this.values = [null, ...busiest.map(([value]) => value)];
    select.append(
      ...this.values.map((value) => new Option(value === null ? everything : value || "(none)")),
    );
    select.hidden = !this.values.some(Boolean);
    select.addEventListener("change", () => choose(this.values[select.selectedIndex]));
  }

  show(value) {
    this.select.selectedIndex = this.values.indexOf(value);
  }
}

function countSamples({ contexts, events }) {
  const counts = new Uint32Array(contexts.length);
  for (const { context, count } of events) for (let i = 0; i < count; i++) counts[context[i]]++;
  return (property) => {
    const sums = new Map();
    contexts.forEach((context, id) => {
      if (counts[id]) sums.set(context[property], (sums.get(context[property]) ?? 0) + counts[id]);
    });
    return sums;
  };
}

function showButton(id, text) {
  Object.assign(byId(id), { hidden: !text, textContent: text });
}

export class Controls {
  constructor(profile, actions) {
    const { change } = actions;
    const countsBy = countSamples(profile);
    this.profile = profile;
    this.containers = new ContextMenu(
      byId("container"),
      "All containers",
      countsBy("container"),
      (container) => change({ container, lane: null }),
    );
    this.threads = new ContextMenu(byId("thread"), "All threads", countsBy("name"), (threadName) =>
      change({ threadName, lane: null }),
    );
    document.title = `${profile.title} – bpfthr`;
    Object.assign(byId("title"), { textContent: profile.title, title: profile.title });
    byId("facts").textContent = profile.facts.filter(Boolean).join(" · ");
    byId("warnings").append(...profile.warnings.map((text) => element("li", {}, text)));
    byId("measure").append(
      ...profile.events.map(({ isWaits, title }) => new Option(isWaits ? "Off-CPU time" : title)),
    );
    byId("measure").hidden = profile.events.length === 1;
    this.#listen(actions);
  }

  #listen({ change, invert, reorder, switchTheme, switchEvent, stretch, zoomOut, undo }) {
    const showHelp = () => byId("help").showModal();
    byId("measure").addEventListener("change", ({ target }) =>
      change({ event: this.profile.events[target.selectedIndex] }),
    );
    byId("search").addEventListener("input", ({ target }) => change({ search: target.value }));
    const buttons = {
      "clear-lane": () => change({ lane: null }),
      "clear-range": () => change({ range: null }),
      "zoom-range": stretch,
      "reset-zoom": zoomOut,
      "show-help": showHelp,
      invert,
      busiest: reorder,
      theme: switchTheme,
    };
    for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener("click", action);
    onKeys(document.documentElement, {
      "/": () => byId("search").select(),
      "?": showHelp,
      i: invert,
      b: reorder,
      m: switchEvent,
      t: switchTheme,
      z: stretch,
      Escape: undo,
    });
  }

  show(state, palette) {
    const { range, view, lane } = state;
    const precision = range && (range.to - range.from) / 100;
    this.containers.show(state.container);
    this.threads.show(state.threadName);
    byId("measure").selectedIndex = this.profile.events.indexOf(state.event);
    if (byId("search").value !== state.search) byId("search").value = state.search;
    byId("invert").setAttribute("aria-pressed", state.inverted);
    byId("busiest").setAttribute("aria-pressed", state.busiestFirst);
    showButton("clear-lane", lane && nameLane(lane));
    showButton(
      "clear-range",
      range && `${formatMoment(range.from, precision)}..${formatMoment(range.to, precision)}`,
    );
    showButton("zoom-range", range && range !== view ? "Stretch" : view && "Whole timeline");
    this.#showLegend(state.event.isWaits ? this.profile.waitKinds : [], palette);
  }

  /** `matched` is null without a search. */
  showTotals({ event, sum, count }, matched) {
    const things = `${event.isWaits ? "wait" : "sample"}${count === 1 ? "" : "s"}`;
    byId("total").value = `${describeValue(sum, event)} in ${formatCount(count)} ${things}`;
    byId("matches").value =
      matched === null
        ? ""
        : `${formatShare(matched, sum)} matches (${formatValue(matched, event)})`;
  }

  showZoom(zoomed) {
    byId("reset-zoom").disabled = !zoomed;
  }

  #showLegend(waitKinds, palette) {
    const entries = [
      ...waitKinds.map((kind, i) => ["■", WAIT_COLOURS[i], kind]),
      ["•", palette.muted, "fork"],
      ["◆", palette.accent, "exec"],
      ["×", palette.text, "exit"],
    ];
    byId("legend").replaceChildren(
      ...entries.flatMap(([sign, colour, meaning]) => [
        element("i", { style: `color: ${colour}` }, sign),
        meaning,
      ]),
    );
  }
}
