// The flame graph with its buttons and its search; for a chosen function, its callers above it.

import { byId, element, legendEntry, onClicks, onKeys, showText, showToggle } from "../dom.js";
import { describeChange, describeShare, formatShare, formatValue } from "../format.js";
import { memo } from "../memo.js";
import { nameItem, sumOver } from "../model/boxes.js";
import { findInnermost, mapSides, sumAll, sumFlagged, sumGroups } from "../model/sums.js";
import { NO_ZOOM, chooseFunction } from "../state.js";
import { describeAmount, describeOrigin } from "./box_facts.js";
import { FlameGraph } from "./flame.js";

/** The stacks that have a match: their sum, and their amounts by node. */
function weighMatches(graph, matches) {
  if (!graph || !matches) return null;
  const found = findInnermost(graph.tree, matches.flags);
  const byStack = graph.weights.byStack.map((value, stack) => (found[stack] ? value : 0));
  return { sum: sumAll(byStack), byNode: graph.amountsOf(byStack) };
}

function describeMatches(zoom, { sum, byNode }, { matches, measure }) {
  const { sum: whole, sides } = zoom.graph.weights;
  const change = (side) => sumFlagged(zoom.graph.tree, side, matches.flags).total;
  const amount = sides
    ? describeChange(mapSides(sides, change), measure)
    : formatValue(sum, measure);
  const what = `matches${matches.isExact && sum > 0 ? " exactly" : ""} (${amount})`;
  if (zoom.total >= whole) return `${formatShare(sum, whole)} ${what}`;
  const inView = formatShare(sumOver(zoom, byNode), zoom.total);
  return `${formatShare(sum, whole)} of all ${what}, and ${inView} of what is in view`;
}

function describeFunction({ tree, functions }, { byStack, sum, sides }, chosen, measure) {
  const fn = functions[chosen.indexOf(1)];
  if (!fn) return "this profile has no such function";
  const sums = (weights) => sumFlagged(tree, weights, chosen);
  const describe = (part) =>
    sides
      ? describeChange(
          mapSides(sides, (side) => sums(side)[part]),
          measure,
        )
      : describeShare(sums(byStack)[part], sum, measure);
  const amounts = `total ${describe("total")}${sides ? ";" : ","} self ${describe("self")}`;
  return [amounts, ...describeOrigin(fn)].filter(Boolean).join(" · ");
}

/** The names that match, the largest total first. */
function rankMatches({ framing: { tree, functions }, weights, matches }) {
  const { total } = sumGroups(tree, weights.byStack, [...functions.keys()], functions.length);
  const labels = [...functions.keys()].filter((label) => matches.flags[label] && total[label] > 0);
  return [...new Set(labels.sort((a, b) => total[b] - total[a]).map((at) => functions[at].name))];
}

function listColours({ comparison, languages }, palette) {
  const change = (before, after) => palette.change({ before, after, variance: 0 });
  const frame = (kind, language) => palette.frame({ name: "", kind, language });
  if (comparison) return { grew: change(1, 3), shrank: change(3, 1), noise: change(1, 1) };
  return {
    ...Object.fromEntries(languages.map((language) => [language, frame("language", language)])),
    native: frame("user"),
    kernel: frame("kernel"),
  };
}

export class FlamePanel {
  #matched = memo(weighMatches);
  #matchedCallers = memo(weighMatches);
  #functionFacts = memo(describeFunction);

  constructor(viewer) {
    this.viewer = viewer;
    this.graph = new FlameGraph(byId("flame"), viewer, false);
    this.callers = new FlameGraph(byId("callers"), viewer, true);
    this.#listen();
  }

  #listen() {
    const { viewer } = this;
    const { view } = viewer;
    const invert = () =>
      viewer.change({ ...chooseFunction(""), wakers: false, inverted: !this.#isInverted });
    const wakers = () =>
      view.measure.hasWaits && viewer.change({ wakers: !view.state.wakers, waker: "" });
    const allFrames = () =>
      view.profile.framings.length > 1 && viewer.change({ allFrames: !view.state.allFrames });
    const choose = (item) => this.#isFunction(item) && viewer.change(chooseFunction(item.fn.name));
    onClicks({
      invert,
      wakers,
      "all-frames": allFrames,
      "reset-zoom": () => viewer.change(view.wakersZoom ? { waker: "" } : NO_ZOOM),
      "choose-function": () => choose(this.#zoomed),
    });
    onKeys(document.documentElement, {
      "/": () => byId("search").select(),
      i: invert,
      w: wakers,
      a: allFrames,
      f: () => choose(this.graph.current ?? this.callers.current ?? this.#zoomed),
    });
    byId("search").addEventListener("input", ({ target }) => {
      viewer.change({ search: target.value }, "search");
      if (view.matches) this.graph.revealMatch();
    });
    byId("search").addEventListener("keydown", ({ key, shiftKey }) => {
      if (key === "Enter" && view.matches) this.#chooseMatch(shiftKey ? -1 : 1);
    });
  }

  #chooseMatch(step) {
    const { view } = this.viewer;
    const names = rankMatches(view);
    const at = names.indexOf(view.state.function);
    if (names.length > 0)
      this.viewer.change(chooseFunction(names.at(at < 0 ? 0 : (at + step) % names.length)));
  }

  get #isInverted() {
    const { state, chosen, wakersZoom } = this.viewer.view;
    return state.inverted && !chosen && !wakersZoom;
  }

  /** The box or run that the user has zoomed to, if any. */
  get #zoomed() {
    return [this.graph.zoom, this.callers.zoom].find((item) => item?.depth > 0);
  }

  /** A waker's function may have no samples of its own. */
  #isFunction(item) {
    return item?.fn && item.fn.kind !== "program" && !this.viewer.view.wakersZoom;
  }

  #showLegend = memo((profile, palette) => {
    const colours = Object.entries(listColours(profile, palette));
    byId("colours").replaceChildren(...colours.map(([name, fill]) => legendEntry("■", fill, name)));
  });

  #showCaptions() {
    const { view } = this.viewer;
    const { framing, weights, chosen, measure, wakersZoom, scope, state } = view;
    const zoomed = this.#zoomed;
    const write = (id, name, facts) => {
      byId(id).hidden = !name;
      if (name) byId(id).replaceChildren(element("strong", {}, name), ` ${facts}`);
    };
    if (wakersZoom)
      write("subject", "Wakers:", `the stacks that ended waits${scope && ` in ${scope}`}`);
    else
      write(
        "subject",
        state.function,
        chosen && this.#functionFacts(framing, weights, chosen, measure),
      );
    write("zoomed", zoomed && nameItem(zoomed), zoomed && describeAmount(zoomed, view));
    byId("choose-function").hidden = !this.#isFunction(zoomed);
    byId("reset-zoom").disabled = !zoomed;
  }

  render() {
    const { view, palette } = this.viewer;
    const { profile, state, chosen, matches, wakersZoom } = view;
    const zoom = wakersZoom ?? view.callsZoom;
    const callersZoom = wakersZoom ? null : view.callersZoom;
    const matched = this.#matched(zoom.graph, matches);
    // A search that found the chosen function would only dim all that is around it.
    const marks = !chosen || !matches?.flags[chosen.indexOf(1)];
    showText("flame-title", callersZoom ? "Callers and callees" : "Flame graph");
    showToggle("invert", true, this.#isInverted);
    showToggle("wakers", view.measure.hasWaits, wakersZoom);
    showToggle("all-frames", profile.framings.length > 1, state.allFrames);
    if (byId("search").value !== state.search) byId("search").value = state.search;
    showText("matches", matched && describeMatches(zoom, matched, view));
    byId("callers").hidden = !callersZoom;
    const matchedCallers = this.#matchedCallers(callersZoom?.graph, matches);
    this.callers.show(callersZoom, "callers", marks && matchedCallers?.byNode);
    this.graph.show(zoom, wakersZoom ? "waker" : "zoom", marks && matched?.byNode);
    this.#showLegend(profile, palette);
    this.#showCaptions();
  }
}
