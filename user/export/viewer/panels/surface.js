import { element } from "../dom.js";

/** A scrolling drawing of any height, on a canvas no larger than what is in view. */
export class Surface {
  width = 0;
  height = 0;
  #requested = false;

  /** `paint` draws the part in view, which starts at `top`, in the canvas's own coordinates. */
  constructor(scroller, paint, resized = () => {}) {
    this.scroller = scroller;
    this.paint = paint;
    this.canvas = element("canvas", { height: 0 });
    this.content = element("div", {}, this.canvas);
    this.pen = this.canvas.getContext("2d");
    scroller.append(this.content);
    scroller.addEventListener("scroll", () => this.repaint());
    new ResizeObserver(() => {
      this.width = scroller.clientWidth;
      this.height = scroller.clientHeight;
      resized();
      this.repaint();
    }).observe(scroller);
  }

  get top() {
    return this.scroller.scrollTop;
  }

  setContentHeight(height) {
    this.contentHeight = height;
    this.content.style.height = `${height}px`;
    this.content.style.minHeight = "100%";
  }

  /** Scrolls as little as brings this stretch of the content into view. */
  reveal(top, bottom) {
    this.scroller.scrollTop = Math.min(top, Math.max(this.top, bottom - this.height));
  }

  pointOf(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  toWindow(x, y) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: left + x, y: top + y };
  }

  repaint() {
    if (this.#requested) return;
    this.#requested = true;
    requestAnimationFrame(() => {
      this.#requested = false;
      this.#clear();
      if (this.width > 0) this.paint();
    });
  }

  #clear() {
    const { canvas, pen } = this;
    const width = Math.round(this.width * devicePixelRatio);
    const height = Math.round(this.height * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height) {
      Object.assign(canvas, { width, height });
      Object.assign(canvas.style, { width: `${this.width}px`, height: `${this.height}px` });
    }
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, this.width, this.height);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
  }

  fill(colour, x, y, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  /** Writes as much of `text` as fits in `room`. */
  write(colour, text, x, y, room = Infinity) {
    const { pen } = this;
    let shown = text.slice(0, room / 2);
    let kept = shown.length;
    for (let width; (width = pen.measureText(shown).width) > room;) {
      kept = Math.min(kept - 1, Math.floor((kept * room) / width));
      if (kept < 2) return;
      shown = `${text.slice(0, kept)}…`;
    }
    pen.fillStyle = colour;
    pen.fillText(shown, x, y);
  }
}
