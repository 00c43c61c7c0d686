// There is one state. A change to it goes into the address, and every panel renders the view of
// the profile that follows from it.

import { byId } from "./dom.js";
import { loadProfile } from "./model/profile.js";
import { View } from "./model/view.js";
import { readPalette } from "./palette.js";
import { Controls } from "./panels/controls.js";
import { FlamePanel } from "./panels/flame_panel.js";
import { LinesPanel } from "./panels/lines_panel.js";
import { TablePanel } from "./panels/table.js";
import { Timeline } from "./panels/timeline.js";
import { WaitsPanel } from "./panels/waits_panel.js";
import { readAddress, writeAddress } from "./state.js";

/** Each is made with the viewer, and has a render() that may be called at any time. */
const PANELS = [Controls, Timeline, FlamePanel, TablePanel, WaitsPanel, LinesPanel];

class Viewer {
  #gesture = null;

  constructor(profile) {
    this.view = new View(profile, readAddress(location.hash));
    this.panels = PANELS.map((Panel) => new Panel(this));
    addEventListener("popstate", () => this.#show(readAddress(location.hash), null));
  }

  /** Changes in a row that name one `gesture`, such as typing, are one step of the history. */
  change(changes, gesture = null) {
    const state = { ...this.view.state, ...changes };
    if (writeAddress(state) === writeAddress(this.view.state)) return;
    const record = gesture && gesture === this.#gesture ? "replaceState" : "pushState";
    this.#show(state, gesture);
    history[record](null, "", writeAddress(state));
  }

  /** The theme is each reader's own, so it is no part of the address. */
  setTheme(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    this.palette = { ...readPalette(this.view.profile.languages), dark };
    this.#show(this.view.state, null);
  }

  #show(state, gesture) {
    this.#gesture = gesture;
    this.view.state = state;
    for (const panel of this.panels) panel.render();
  }
}

async function start() {
  const viewer = new Viewer(await loadProfile());
  const darkness = matchMedia("(prefers-color-scheme: dark)");
  darkness.addEventListener("change", () => viewer.setTheme(darkness.matches));
  viewer.setTheme(darkness.matches);
  document.body.removeAttribute("aria-busy");
}

start().catch((error) => {
  byId("title").textContent = "This page is damaged, or the browser is too old";
  byId("facts").textContent = error;
  throw error;
});
