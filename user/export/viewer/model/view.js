// All that follows from the profile and the state. Each part is worked out when a panel asks for
// it, and is the same object until one of its inputs changes, so panels can tell what is new.

import { memo } from "../memo.js";
import { searchNames } from "../name_search.js";
import { Activity, indexByThread } from "./activity.js";
import { followPath, nameItem } from "./boxes.js";
import { CalleeGraph, CallerGraph } from "./graphs.js";
import { buildLanes, threadsOfLanes } from "./lanes.js";
import { findMeasure } from "./measures.js";
import { parsePeriod } from "./period.js";
import { chooseContexts, selectSamples } from "./selection.js";
import { keepFlagged, sumByKey } from "./sums.js";
import { listTracks } from "./tracks.js";

const make = (Class, ...inputs) => new Class(...inputs);

function weighStacks({ stacks }, values, sum, stackOfSample) {
  const byStack = sumByKey(values, stackOfSample, stacks.idle.length);
  byStack[0] = 0;
  return { byStack, sum, stackOfSample };
}

function narrowToBoxes(values, ...boxes) {
  return boxes
    .filter(Boolean)
    .reduce(
      (left, box) => keepFlagged(left, box.graph.weights.stackOfSample, box.graph.stacksOf(box)),
      values,
    );
}

/** The root and programs' names are no functions. */
function flagFunction({ functions }, name) {
  return name
    ? Uint8Array.from(functions, (fn) => fn.name === name && fn.kind !== "program")
    : null;
}

function searchFunctions({ functions }, text) {
  if (!text) return null;
  const labels = [...functions.keys()].filter((label) => functions[label].kind !== "program");
  const found = searchNames(
    labels.map((label) => functions[label].name),
    text,
  );
  const flags = new Uint8Array(functions.length);
  labels.forEach((label, i) => (flags[label] = found.flags[i]));
  return { flags, isExact: found.isExact };
}

export class View {
  #memos = new Map();

  constructor(profile, state) {
    this.profile = profile;
    this.state = state;
  }

  #derive(name, compute, ...inputs) {
    if (!this.#memos.has(name)) this.#memos.set(name, memo(compute));
    return this.#memos.get(name)(...inputs);
  }

  get measure() {
    return findMeasure(this.profile, this.state.event);
  }

  get samples() {
    return this.measure.readSamples();
  }

  get framing() {
    return this.profile.framings.at(this.state.allFrames ? -1 : 0)();
  }

  get lanes() {
    return this.#derive("lanes", buildLanes, this.profile);
  }

  /** A Set of those in the chosen lanes, or null. */
  get threads() {
    return this.#derive("threads", threadsOfLanes, this.lanes, this.state.lanes);
  }

  /** The chosen one, or null. */
  get period() {
    return this.#derive("period", parsePeriod, this.state.time);
  }

  /** The period that the timeline shows. */
  get span() {
    return this.#derive("span", parsePeriod, this.state.stretch) ?? this.profile.span;
  }

  /** Of all lanes and times, since it is what they are chosen from. */
  get activity() {
    const { profile, measure, state } = this;
    const samplesOf = this.#derive("samplesOf", indexByThread, profile, this.samples);
    const contexts = this.#derive("listed", chooseContexts, profile, state.container, state.comm);
    return this.#derive(
      "activity",
      make,
      Activity,
      profile,
      measure,
      samplesOf,
      contexts,
      state.idle,
    );
  }

  get tracks() {
    return this.#derive("tracks", listTracks, this.activity);
  }

  get selection() {
    const { profile, samples, period, threads } = this;
    const { container, comm, idle } = this.state;
    const contexts = this.#derive("contexts", chooseContexts, profile, container, comm, threads);
    return this.#derive("selection", selectSamples, profile, samples, contexts, period, idle);
  }

  /** What each stack weighs: { byStack, sum }, and in a comparison its `sides`. */
  get weights() {
    if (this.profile.comparison) return this.measure.weights;
    const { values, sum } = this.selection;
    return this.#derive("weights", weighStacks, this.profile, values, sum, this.samples.stack);
  }

  /** A flag for each function that has the chosen name, or null. */
  get chosen() {
    return this.#derive("chosen", flagFunction, this.framing, this.state.function);
  }

  /** What the search finds: { flags, isExact }, or null. */
  get matches() {
    return this.#derive("matches", searchFunctions, this.framing, this.state.search);
  }

  /** The box or run that fills the graph of calls, or of the chosen function's callees. */
  get callsZoom() {
    const { framing, weights, chosen, state } = this;
    const kind = state.inverted && !chosen ? CallerGraph : CalleeGraph;
    const graph = this.#derive("calls", make, kind, framing, weights, chosen);
    return this.#derive("callsZoom", followPath, graph, state.zoom);
  }

  /** The same for the chosen function's callers, or null. */
  get callersZoom() {
    const { framing, weights, chosen } = this;
    if (!chosen) return null;
    const graph = this.#derive("callers", make, CallerGraph, framing, weights, chosen);
    return this.#derive("callersZoom", followPath, graph, this.state.callers);
  }

  /** The same for the stacks that ended the waits within those two, or null if they are not shown. */
  get wakersZoom() {
    if (!this.state.wakers || !this.measure.hasWaits) return null;
    const inputs = [this.profile, this.#valuesInCalls, this.selection.sum, this.samples.wakerStack];
    const weights = this.#derive("wakerWeights", weighStacks, ...inputs);
    const graph = this.#derive("wakers", make, CalleeGraph, this.framing, weights, null);
    return this.#derive("wakersZoom", followPath, graph, this.state.waker);
  }

  get #valuesInCalls() {
    const { selection, callsZoom, callersZoom } = this;
    return this.#derive("inCalls", narrowToBoxes, selection.values, callsZoom, callersZoom);
  }

  /** What counts of each sample within every graph's zoom. */
  get valuesInView() {
    return this.#derive("inView", narrowToBoxes, this.#valuesInCalls, this.wakersZoom);
  }

  /** The name of the function that the graphs are narrowed to, or "". */
  get scope() {
    const zoom = [this.callsZoom, this.callersZoom].find((item) => item?.depth > 0);
    return zoom ? nameItem(zoom) : this.state.function;
  }

  /** "table" or "waits". */
  get tab() {
    const { hasWaits, isWaits } = this.measure;
    const tab = this.state.tab || (isWaits ? "waits" : "table");
    return hasWaits && tab === "waits" ? tab : "table";
  }
}
