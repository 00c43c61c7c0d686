// Holds the state, and brings each panel up to date with the parts of it that changed.

import { Controls } from "./controls.js";
import { byId } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { readPalette } from "./palette.js";
import { loadProfile } from "./profile.js";
import { escapePattern, matchFunctions, weighMatches, weighTree } from "./selection.js";
import { FunctionTable } from "./table.js";
import { Timeline } from "./timeline.js";

const NO_FILTERS = { container: null, threadName: null, lane: null, range: null, view: null };

/** With more, the tree would begin with helpers that hardly ran. */
const MOST_PROCESSES_AS_TREE = 8;

class Viewer {
  state = {};

  constructor(profile) {
    const change = (changes) => this.change(changes);
    this.profile = profile;
    this.controls = new Controls(profile, {
      change,
      invert: () => change({ inverted: !this.state.inverted }),
      reorder: () => change({ busiestFirst: !this.state.busiestFirst }),
      switchTheme: () => change({ dark: !this.state.dark }),
      switchEvent: () => this.#switchEvent(),
      stretch: () =>
        change({ view: this.state.range === this.state.view ? null : this.state.range }),
      zoomOut: () => this.#zoomOut(),
      undo: () => this.#undo(),
    });
    this.timeline = new Timeline(byId("timeline"), profile, change);
    this.flame = new FlameGraph(byId("flame"), profile, (zoomed) => this.controls.showZoom(zoomed));
    this.table = new FunctionTable(byId("functions"), profile, (name) => {
      change({ search: `^${escapePattern(name)}$` });
      byId("flame").focus();
    });
  }

  change(changes) {
    const { profile, state: before } = this;
    const state = (this.state = { ...before, ...changes });
    const changed = (...keys) => keys.some((key) => state[key] !== before[key]);
    const reweighed = changed("event", "container", "threadName", "lane", "range");
    if (changed("dark")) {
      document.documentElement.dataset.theme = state.dark ? "dark" : "light";
      this.palette = readPalette();
    }
    if (reweighed) this.weights = weighTree(profile, state);
    if (changed("search")) this.matches = matchFunctions(profile, state.search);
    if (changed("event", "container", "threadName", "view", "busiestFirst"))
      this.timeline.show(state);
    if (reweighed || changed("inverted")) this.flame.show(this.weights, state.inverted);
    if (reweighed || changed("search")) {
      const matched = this.matches && weighMatches(profile, this.weights, this.matches);
      this.table.show(this.weights, this.matches);
      this.controls.showTotals(this.weights, matched);
    }
    this.timeline.restyle(this.palette, state);
    this.flame.restyle(this.palette, this.matches);
    if (changed("search") && this.matches) this.flame.revealMatch();
    this.controls.show(state, this.palette);
  }

  #switchEvent() {
    const { events } = this.profile;
    this.change({ event: events[(events.indexOf(this.state.event) + 1) % events.length] });
  }

  #zoomOut() {
    this.flame.zoomTo(this.flame.root);
  }

  #undo() {
    if (this.state.search) this.change({ search: "" });
    else if (this.flame.zoomed) this.#zoomOut();
    else this.change(NO_FILTERS);
    if (document.activeElement === byId("search")) byId("flame").focus();
  }
}

async function start() {
  const profile = await loadProfile();
  const viewer = new Viewer(profile);
  const darkness = matchMedia("(prefers-color-scheme: dark)");
  darkness.addEventListener("change", () => viewer.change({ dark: darkness.matches }));
  viewer.change({
    ...NO_FILTERS,
    event: profile.events.find(({ count }) => count > 0) ?? profile.events[0],
    inverted: false,
    busiestFirst: profile.processes.filter(Boolean).length > MOST_PROCESSES_AS_TREE,
    search: "",
    dark: darkness.matches,
  });
  document.body.removeAttribute("aria-busy");
}

start().catch((error) => {
  byId("title").textContent = "This page is damaged, or the browser is too old";
  byId("facts").textContent = error;
  throw error;
});
