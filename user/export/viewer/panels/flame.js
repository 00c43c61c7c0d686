import { hideTooltip, onKeys, onPointerLeave, showTooltip } from "../dom.js";
import { memo } from "../memo.js";
import { layOutRows, lineageOf, nameItem, pathOf, sumOver } from "../model/boxes.js";
import { describeItem } from "./box_facts.js";
import { Surface } from "./surface.js";

const BOX_HEIGHT = 19;
const NARROWEST_LABEL = 28;
const STRIPE_SPACING = 4;
const UNMATCHED_OPACITY = 0.4;

/** One flame graph on a canvas. Its items are boxes, and runs of those too narrow to draw. */
export class FlameGraph {
  rows = [];
  zoom = null;
  current = null; // Under the pointer, or the keyboard's cursor.

  /** With `upward`, the root is at the bottom. */
  constructor(scroller, viewer, upward) {
    Object.assign(this, { viewer, upward });
    this.surface = new Surface(
      scroller,
      () => this.#paint(),
      () => this.#layOut(this.zoom, this.surface.width, this.upward && this.surface.height),
    );
    this.#listenToPointer(scroller);
    this.#listenToKeys(scroller);
  }

  /**
   * `zoomKey` is where the state has the zoom. `matched`, if the search is to be marked, has for each
   * node the amount in the stacks that match.
   */
  show(zoom, zoomKey, matched) {
    Object.assign(this, { zoom, zoomKey, matched });
    this.#layOut(zoom, this.surface.width, this.upward && this.surface.height);
    this.surface.repaint();
  }

  /** Scrolls to the widest box that the search matches. */
  revealMatch() {
    const { flags } = this.viewer.view.matches;
    const found = this.rows.flat().filter(({ label }) => flags[label]);
    if (found.length > 0) this.#reveal(found.reduce((a, b) => (b.total > a.total ? b : a)));
  }

  #layOut = memo((zoom, width) => {
    this.rows = zoom?.total > 0 && width > 0 ? layOutRows(zoom, width) : [];
    this.surface.setContentHeight(this.rows.length * BOX_HEIGHT);
    if (this.current) this.#point(null);
    if (this.rows.length === 0) return;
    // Other filters leave the scroll alone, unless the root's place follows the number of rows.
    this.#scrollToZoom(
      zoom.graph.root.fn,
      zoom.graph.constructor,
      pathOf(zoom),
      this.upward && this.rows,
    );
  });

  /** Leaves room for what lies beyond the zoom. */
  #scrollToZoom = memo(() => {
    const { surface, upward } = this;
    const hidden = Math.max(0, this.zoom.depth - Math.floor(surface.height / BOX_HEIGHT / 3));
    surface.scroller.scrollTop = this.#topOf(hidden) + (upward ? BOX_HEIGHT - surface.height : 0);
  });

  /** In the content. */
  #topOf(depth) {
    const { contentHeight, height } = this.surface;
    return this.upward
      ? Math.max(contentHeight, height) - (depth + 1) * BOX_HEIGHT
      : depth * BOX_HEIGHT;
  }

  #depthAt(y) {
    const rowsBelowRoot = Math.floor((y + this.surface.top - this.#topOf(0)) / BOX_HEIGHT);
    return this.upward ? -rowsBelowRoot : rowsBelowRoot;
  }

  #reveal({ depth }) {
    this.surface.reveal(this.#topOf(depth), this.#topOf(depth) + BOX_HEIGHT);
  }

  #place(item) {
    const { zoom, surface } = this;
    const y = this.#topOf(item.depth) - surface.top;
    if (item.depth < zoom.depth) return { x: 0, y, width: surface.width };
    const scale = surface.width / zoom.total;
    return { x: (item.offset - zoom.offset) * scale, y, width: Math.max(1, item.total * scale) };
  }

  /** A run stands for all that lies beyond it too. */
  #isMatch(item) {
    const { flags } = this.viewer.view.matches;
    if (!item.boxes) return flags[item.label];
    if (item.boxes.some(({ label }) => flags[label])) return true;
    return sumOver(item, this.matched) > 0 && !lineageOf(item).some(({ label }) => flags[label]);
  }

  #colourOf(item) {
    const { palette } = this.viewer;
    if (item.graph.sides) return palette.change(item.graph.changeOf(item));
    return palette.frame(item.fn ?? item.boxes[0].fn);
  }

  #paintItem(item) {
    const { surface } = this;
    const { colour } = this.viewer.palette;
    const { x, y, width } = this.#place(item);
    const isMatch = this.matched && this.#isMatch(item);
    const isDim = !isMatch && (this.matched || item.depth < this.zoom.depth);
    const fill = isMatch ? colour("match") : this.#colourOf(item);
    surface.pen.globalAlpha = isDim ? UNMATCHED_OPACITY : 1;
    surface.fill(fill, x, y, width > 3 ? width - 1 : width, BOX_HEIGHT - 1);
    surface.pen.globalAlpha = 0.6;
    for (let at = 2; item.boxes && at < width; at += STRIPE_SPACING)
      surface.fill(colour("panel"), x + at, y, STRIPE_SPACING / 2, BOX_HEIGHT - 1);
    surface.pen.globalAlpha = 1;
    if (width < NARROWEST_LABEL) return;
    const ink = colour(isDim || item.boxes ? "text" : "frame-text");
    surface.write(ink, nameItem(item), x + 4, y + BOX_HEIGHT / 2, width - 7);
  }

  #explainEmptiness() {
    const { view } = this.viewer;
    if (view.wakersZoom) return "Nothing ended a wait here.";
    const isAllIdle = view.measure.hasWaits && view.selection.sum === 0 && view.selection.idle > 0;
    return isAllIdle ? "Only idle waits here. Press “Idle waits” to see them." : "No samples here.";
  }

  #paint() {
    const { surface, current } = this;
    const { colour } = this.viewer.palette;
    if (this.rows.length === 0)
      return surface.write(colour("muted"), this.#explainEmptiness(), 12, 20);
    const [first, last] = [this.#depthAt(0), this.#depthAt(surface.height)].sort((a, b) => a - b);
    for (const item of this.rows.slice(Math.max(0, first), last + 1).flat()) this.#paintItem(item);
    if (!current) return;
    const { x, y, width } = this.#place(current);
    surface.pen.strokeStyle = colour("text");
    surface.pen.strokeRect(x + 0.5, y + 0.5, Math.max(1, width - 2), BOX_HEIGHT - 2);
  }

  #itemAt({ x, y }) {
    return this.rows[this.#depthAt(y)]?.findLast((item) => {
      const place = this.#place(item);
      return x >= place.x && x < place.x + place.width;
    });
  }

  #point(item, at) {
    if (item !== this.current) this.surface.repaint();
    this.current = item;
    this.surface.canvas.style.cursor = item ? "pointer" : "";
    if (item) showTooltip(at, describeItem(item, this.zoom, this.viewer.view));
    else hideTooltip();
  }

  #zoomTo(item) {
    this.viewer.change({ [this.zoomKey]: pathOf(item) });
  }

  /** A finger cannot hover, so its first tap tells of a box, and its second zooms. */
  #listenToPointer(scroller) {
    const { canvas } = this.surface;
    const under = (event) => this.#itemAt(this.surface.pointOf(event));
    let isTouch = false;
    canvas.addEventListener("pointerdown", (event) => (isTouch = event.pointerType === "touch"));
    canvas.addEventListener("pointermove", (event) => {
      if (event.pointerType !== "touch") this.#point(under(event), event);
    });
    canvas.addEventListener("click", (event) => {
      const item = under(event);
      if (isTouch && item !== this.current) this.#point(item, event);
      else if (item) this.#zoomTo(item);
    });
    onPointerLeave(canvas, () => this.#point(null));
    scroller.addEventListener("blur", () => {
      this.current = null;
      this.surface.repaint();
    });
  }

  /** Moves the cursor to the item that `choose` gives for the present one, if it gives any. */
  #move(choose) {
    if (this.rows.length === 0) return;
    const start = () => this.current ?? this.rows[this.zoom.depth][0];
    const item = choose(start()) ?? start();
    this.#reveal(item);
    const { x, y } = this.#place(item);
    this.#point(item, this.surface.toWindow(x, y + BOX_HEIGHT / 2));
  }

  #listenToKeys(scroller) {
    const move = (choose) => () => this.#move(choose);
    const beside = (step) => (item) =>
      this.rows[item.depth][this.rows[item.depth].indexOf(item) + step];
    const inwards = (item) => item.parent;
    const outwards = (item) =>
      this.rows[item.depth + 1]
        ?.filter(({ parent }) => parent === item)
        .sort((a, b) => b.total - a.total)[0];
    onKeys(scroller, {
      ArrowLeft: move(beside(-1)),
      ArrowRight: move(beside(1)),
      ArrowUp: move(this.upward ? outwards : inwards),
      ArrowDown: move(this.upward ? inwards : outwards),
      Enter: move((item) => this.#zoomTo(item)),
      Backspace: move(() => this.#zoomTo(this.zoom.parent ?? this.zoom)),
    });
    scroller.addEventListener("keyup", ({ key }) => key === "Tab" && this.#move(() => null));
  }
}
