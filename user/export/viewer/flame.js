import { findAgain, layOutRows, rootBox } from "./boxes.js";
import { hideTooltip, onKeys, showTooltip } from "./dom.js";
import { formatShare, formatValue } from "./format.js";
import { Surface } from "./surface.js";

const BOX_HEIGHT = 19;
const NARROWEST_BOX = 0.75;
const NARROWEST_LABEL = 28;

/** The flame graph, with its root at the top. */
export class FlameGraph {
  rows = [];
  zoom = null;
  current = null; // Under the pointer, or the keyboard's cursor.

  constructor(scroller, profile, onZoom) {
    this.profile = profile;
    this.onZoom = onZoom;
    this.surface = new Surface(
      scroller,
      () => this.#paint(),
      () => this.#layOut(),
    );
    this.#listenToPointer(scroller);
    this.#listenToKeys(scroller);
  }

  /** Keeps the zoom where it can. */
  show(weights, inverted) {
    const kept = inverted === this.inverted && this.zoom;
    this.inverted = inverted;
    this.event = weights.event;
    this.root = rootBox(this.profile, weights, inverted);
    this.current = null;
    this.zoomTo(kept ? findAgain(this.root, kept) : this.root);
  }

  restyle(palette, matches) {
    this.palette = palette;
    this.matches = matches;
    this.surface.repaint();
  }

  /** Scrolls to the widest box that the search matches. */
  revealMatch() {
    const found = this.rows.flat().filter((box) => this.matches[box.fn]);
    if (found.length > 0) this.#reveal(found.reduce((a, b) => (b.total > a.total ? b : a)));
  }

  get zoomed() {
    return this.zoom !== this.root;
  }

  zoomTo(box) {
    this.zoom = box;
    this.#layOut();
    this.#reveal(box);
    this.surface.repaint();
    this.onZoom(this.zoomed);
  }

  #layOut() {
    if (!this.surface.width || !this.zoom) return;
    this.scale = this.surface.width / this.zoom.total;
    this.rows = this.root.total > 0 ? layOutRows(this.zoom, NARROWEST_BOX / this.scale) : [];
    this.surface.setContentHeight(this.rows.length * BOX_HEIGHT);
  }

  #reveal(box) {
    this.surface.reveal(box.depth * BOX_HEIGHT, (box.depth + 1) * BOX_HEIGHT);
  }

  #place(box) {
    const y = box.depth * BOX_HEIGHT - this.surface.top;
    if (box.depth <= this.zoom.depth) return { x: 0, y, width: this.surface.width };
    return { x: (box.offset - this.zoom.offset) * this.scale, y, width: box.total * this.scale };
  }

  #colour(box) {
    const { palette, matches } = this;
    if (matches) return matches[box.fn] ? palette.match : palette.faded;
    return box.depth < this.zoom.depth
      ? palette.faded
      : palette.frame(this.profile.functions[box.fn]);
  }

  #paint() {
    const { surface, palette } = this;
    if (this.rows.length === 0) surface.write(palette.muted, "No samples here.", 12, 20);
    const first = Math.floor(surface.top / BOX_HEIGHT);
    const last = Math.ceil((surface.top + surface.height) / BOX_HEIGHT);
    for (const box of this.rows.slice(first, last).flat()) {
      const { x, y, width } = this.#place(box);
      const colour = this.#colour(box);
      surface.fill(colour, x, y, width > 3 ? width - 1 : width, BOX_HEIGHT - 1);
      if (width < NARROWEST_LABEL) continue;
      const { name } = this.profile.functions[box.fn];
      const ink = colour === palette.faded ? palette.muted : palette.frameText;
      surface.write(ink, name, x + 4, y + BOX_HEIGHT / 2, width - 7);
    }
    if (this.current) {
      const { x, y, width } = this.#place(this.current);
      surface.pen.strokeStyle = palette.text;
      surface.pen.strokeRect(x + 0.5, y + 0.5, Math.max(1, width - 2), BOX_HEIGHT - 2);
    }
  }

  #boxAt({ x, y }) {
    const row = this.rows[Math.floor((y + this.surface.top) / BOX_HEIGHT)];
    return row?.find((box) => {
      const place = this.#place(box);
      return x >= place.x && x < place.x + place.width;
    });
  }

  #describe(box) {
    const { name, module, file } = this.profile.functions[box.fn];
    const amount = (value) =>
      `${formatValue(value, this.event)} (${formatShare(value, this.root.total)})`;
    return [
      name,
      `Total ${amount(box.total)}${this.inverted ? "" : `, self ${amount(box.self)}`}`,
      box.depth > this.zoom.depth &&
        this.zoomed &&
        `${formatShare(box.total, this.zoom.total)} of the zoomed frame`,
      file,
      module,
    ];
  }

  #point(box, at) {
    if (box !== this.current) this.surface.repaint();
    this.current = box;
    this.surface.canvas.style.cursor = box ? "pointer" : "";
    if (box) showTooltip(at, this.#describe(box));
    else hideTooltip();
  }

  #listenToPointer(scroller) {
    const { canvas } = this.surface;
    const under = (event) => this.#boxAt(this.surface.pointOf(event));
    canvas.addEventListener("pointermove", (event) => this.#point(under(event), event));
    canvas.addEventListener("pointerleave", () => this.#point(null));
    canvas.addEventListener("click", (event) => under(event) && this.zoomTo(under(event)));
    scroller.addEventListener("blur", () => this.#point(null));
  }

  /** Moves the cursor to the box that `choose` gives for the present one, if it gives any. */
  #move(choose) {
    if (this.rows.length === 0) return;
    const visible = this.rows[this.current?.depth]?.includes(this.current);
    const from = visible ? this.current : this.zoom;
    const box = choose(from) ?? from;
    this.#reveal(box);
    const { x, y } = this.#place(box);
    this.#point(box, this.surface.toWindow(x, y + BOX_HEIGHT / 2));
  }

  #listenToKeys(scroller) {
    const beside = (step) => (box) =>
      this.rows[box.depth][this.rows[box.depth].indexOf(box) + step];
    const heaviestChild = (box) =>
      this.rows[box.depth + 1]
        ?.filter(({ parent }) => parent === box)
        .sort((a, b) => b.total - a.total)[0];
    onKeys(scroller, {
      ArrowLeft: () => this.#move(beside(-1)),
      ArrowRight: () => this.#move(beside(1)),
      ArrowUp: () => this.#move((box) => box.parent),
      ArrowDown: () => this.#move(heaviestChild),
      Enter: () => this.#move((box) => this.zoomTo(box)),
      Backspace: () => this.zoomTo(this.zoom.parent ?? this.root),
    });
  }
}
