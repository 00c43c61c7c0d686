// The header, the filters, and the keys that work anywhere.

import { byId, element, hideTooltip, onClicks, onKeys, showText, showToggle } from "../dom.js";
import { describeChange, describeValue, formatDuration, pluralize } from "../format.js";
import { lanesOfKeys, nameLane } from "../model/lanes.js";
import { mapSides, sumAll } from "../model/sums.js";
import { chooseFunction } from "../state.js";

const MOST_CHOICES = 1000;

/** What Escape undoes: the first of these that is set. */
const UNDO_STEPS = [
  ["search"],
  ["waker"],
  ["zoom", "callers"],
  ["function"],
  ["container", "comm", "lanes", "time", "stretch"],
];

/** Fills a menu with the values that contexts have for one property, the most sampled first. */
function fillMenu(select, everything, contexts, property) {
  const counts = new Map();
  for (const context of contexts) {
    if (context?.samples)
      counts.set(context[property], (counts.get(context[property]) ?? 0) + context.samples);
  }
  const busiest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_CHOICES);
  select.append(new Option(everything, ""), ...busiest.map(([name]) => new Option(name, name)));
}

/** A link, or a row of the table, may name what the menu lacks. */
function showChoice(select, value) {
  if (![...select.options].some((option) => option.value === value))
    select.append(new Option(value, value));
  select.value = value;
  select.hidden = !value && select.options.length <= 2;
}

function describeSelection({ selection, measure, state }) {
  const { sum, idle, sampleCount, waitCount } = selection;
  const counts = [
    !measure.isWaits && pluralize(sampleCount, "sample"),
    measure.hasWaits && pluralize(Math.round(waitCount), "wait"),
  ];
  const rest = idle > 0 ? `, ${state.idle ? "of which" : "and"} ${formatDuration(idle)} idle` : "";
  return `${describeValue(sum, measure)} in ${counts.filter(Boolean).join(" and ")}${rest}`;
}

function describeComparison({ weights, measure }) {
  return `${measure.title}: ${describeChange(mapSides(weights.sides, sumAll), measure)}`;
}

export class Controls {
  constructor(viewer) {
    const {
      title,
      facts = [],
      warnings = [],
      measures,
      contexts = [],
      stacks,
    } = viewer.view.profile;
    this.viewer = viewer;
    this.hasIdle = stacks?.idle.includes(1);
    document.title = `${title} – bpfthr`;
    Object.assign(byId("title"), { textContent: title, title });
    byId("facts").textContent = facts.filter(Boolean).join(" · ");
    byId("warnings").append(...warnings.map((text) => element("li", {}, text)));
    byId("measure").append(...measures.map(({ label }) => new Option(label)));
    byId("measure").hidden = measures.length === 1;
    fillMenu(byId("container"), "All containers", contexts, "container");
    fillMenu(byId("thread"), "All threads", contexts, "name");
    this.#listen();
  }

  #listen() {
    const { viewer } = this;
    const { view } = viewer;
    const { measures } = view.profile;
    const onChoice = (id, changesFor) =>
      byId(id).addEventListener("change", ({ target }) => viewer.change(changesFor(target)));
    const showHelp = () => byId("help").showModal();
    const switchTheme = () => viewer.setTheme(!viewer.palette.dark);
    const nextMeasure = () => measures[(measures.indexOf(view.measure) + 1) % measures.length];
    onChoice("measure", ({ selectedIndex }) => ({ event: measures[selectedIndex].key }));
    onChoice("container", ({ value }) => ({ container: value, lanes: "" }));
    onChoice("thread", ({ value }) => ({ comm: value, lanes: "" }));
    onClicks({
      idle: () => viewer.change({ idle: !view.state.idle }),
      "clear-lanes": () => viewer.change({ lanes: "" }),
      "clear-period": () => viewer.change({ time: "" }),
      "clear-function": () => viewer.change(chooseFunction("")),
      "show-help": showHelp,
      theme: switchTheme,
    });
    onKeys(document.documentElement, {
      "?": showHelp,
      m: () => viewer.change({ event: nextMeasure().key }),
      t: switchTheme,
      Escape: () => this.#undo(),
    });
    for (const type of ["pointerdown", "keydown"])
      addEventListener(type, hideTooltip, { capture: true });
  }

  #undo() {
    const { viewer } = this;
    const keys = UNDO_STEPS.find((step) => step.some((key) => viewer.view.state[key])) ?? [];
    viewer.change(Object.fromEntries(keys.map((key) => [key, ""])));
    if (document.activeElement === byId("search")) byId("flame").focus();
  }

  #describeLanes() {
    const { view } = this.viewer;
    const lanes = lanesOfKeys(view.lanes, view.state.lanes);
    const others = lanes.length > 1 ? ` and ${lanes.length - 1} more` : "";
    return lanes.length > 0 ? nameLane(lanes[0]) + others : "Threads that are not here";
  }

  render() {
    const { view } = this.viewer;
    const { profile, state, measure } = view;
    byId("measure").selectedIndex = profile.measures.indexOf(measure);
    showChoice(byId("container"), state.container);
    showChoice(byId("thread"), state.comm);
    showToggle("idle", measure.hasWaits && this.hasIdle, state.idle);
    showText("clear-lanes", state.lanes && !profile.comparison && this.#describeLanes());
    showText("clear-period", view.period && state.time);
    showText("clear-function", state.function);
    showText("total", (profile.comparison ? describeComparison : describeSelection)(view));
  }
}
