import { clamp, formatMoment, formatValue, isTime } from "./format.js";
import { nameLane } from "./lanes.js";
import { WAIT_COLOURS } from "./palette.js";

export const LANE_HEIGHT = 18;
export const GUTTER = 220; // The lanes' names.
const AXIS_HEIGHT = 18;
export const HEAD_HEIGHT = AXIS_HEIGHT + 30; // The axis and the overview, which do not scroll.
export const BIN_WIDTH = 2;
const RIGHT_MARGIN = 8;

export function plotWidth(surface) {
  return Math.max(BIN_WIDTH, surface.width - GUTTER - RIGHT_MARGIN);
}

/** Draws one frame of a timeline. */
export class TimelinePainter {
  constructor(timeline) {
    this.timeline = timeline;
    this.surface = timeline.surface;
    this.palette = timeline.palette;
    this.view = timeline.view;
    this.width = plotWidth(this.surface);
  }

  paint() {
    const { surface, timeline } = this;
    const first = Math.floor(surface.top / LANE_HEIGHT);
    const visible = timeline.lanes.slice(first, first + surface.height / LANE_HEIGHT);
    for (const lane of visible) this.#lane(lane);
    for (const lane of visible) this.#events(lane);
    this.#head();
    this.#range(timeline.dragged ?? timeline.state.range);
  }

  #x(moment) {
    const { from, to } = this.view;
    return GUTTER + clamp((moment - from) / (to - from), 0, 1) * this.width;
  }

  #inView(moment) {
    return moment !== null && moment >= this.view.from && moment <= this.view.to;
  }

  #bars(layers, peak, bottom, height) {
    const { pen } = this.surface;
    const step = this.width / layers[0].length;
    const stacked = new Float32Array(layers[0].length);
    layers.forEach((layer, kind) => {
      pen.fillStyle = layers.length > 1 ? WAIT_COLOURS[kind] : this.palette.cpu;
      layer.forEach((value, bin) => {
        if (value === 0) return;
        const size = Math.max(1, (value / peak) * height);
        const x = Math.round(GUTTER + bin * step);
        stacked[bin] = Math.min(height, stacked[bin] + size);
        pen.fillRect(x, bottom - stacked[bin], Math.round(GUTTER + (bin + 1) * step) - x, size);
      });
    });
  }

  #lane(lane) {
    const { surface, palette, timeline } = this;
    const y = timeline.topOf(lane);
    const middle = y + LANE_HEIGHT / 2;
    if (lane === timeline.state.lane) surface.fill(palette.wash, 0, y, surface.width, LANE_HEIGHT);
    if (lane === timeline.current) surface.fill(palette.wash, 0, y, GUTTER, LANE_HEIGHT);
    const indent = timeline.indentOf(lane);
    if (lane.foldable) surface.write(palette.muted, lane.folded ? "▸" : "▾", indent - 12, middle);
    surface.write(
      lane.owner ? palette.muted : palette.text,
      nameLane(lane),
      indent,
      middle,
      GUTTER - indent - 8,
    );
    const left = this.#x(lane.start);
    surface.fill(palette.life, left, y + 2, this.#x(lane.end ?? Infinity) - left, LANE_HEIGHT - 4);
    const { layers, peak } = timeline.binsOf(lane);
    // A full lane is one busy thread, or more for a process that had more.
    // Other events have no such natural size, so their lanes share the overview's.
    const full = isTime(timeline.state.event)
      ? Math.max(1, peak)
      : timeline.binsOf(timeline.overview).peak;
    this.#bars(layers, full, y + LANE_HEIGHT - 2, LANE_HEIGHT - 4);
  }

  #events(lane) {
    const { surface, palette, timeline } = this;
    const middle = timeline.topOf(lane) + LANE_HEIGHT / 2;
    const mark = (colour, sign, moment) => {
      if (this.#inView(moment)) surface.write(colour, sign, this.#x(moment), middle);
    };
    // Out of the family's order, the lines from parents would be a tangle.
    const linked = !timeline.state.busiestFirst || lane === timeline.current;
    if (linked && lane.creator && this.#inView(lane.start)) {
      const above = timeline.topOf(lane.creator) ?? timeline.topOf(lane.creator.owner) ?? middle;
      const top = Math.max(0, above + LANE_HEIGHT / 2);
      surface.fill(palette.muted, Math.round(this.#x(lane.start)), top, 0.6, middle - top);
    }
    surface.pen.textAlign = "center";
    mark(palette.muted, "•", lane.start);
    for (const { fromExec, start } of lane.programs) if (fromExec) mark(palette.accent, "◆", start);
    mark(lane.status > 0 ? palette.danger : palette.text, "×", lane.end);
    surface.pen.textAlign = "left";
  }

  #head() {
    const { surface, palette, view } = this;
    surface.fill(palette.panel, 0, 0, surface.width, HEAD_HEIGHT);
    surface.fill(palette.line, 0, HEAD_HEIGHT - 1, surface.width, 1);
    const least = ((view.to - view.from) * 90) / this.width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    for (let tick = Math.ceil(view.from / step); tick * step < view.to; tick++) {
      const x = Math.round(this.#x(tick * step));
      surface.fill(palette.line, x, 3, 1, HEAD_HEIGHT - 3);
      surface.write(
        palette.muted,
        formatMoment(tick * step, step),
        x + 4,
        AXIS_HEIGHT / 2 + 1,
        surface.width - x - 4,
      );
    }
    const bins = this.timeline.binsOf(this.timeline.overview);
    const { event } = this.timeline.state;
    const most = isTime(event)
      ? `${bins.peak.toFixed(bins.peak < 1 ? 2 : 1)} ${event.isWaits ? "threads waiting" : "CPUs"}`
      : `${formatValue(bins.peak, event)} a second`;
    surface.write(
      palette.muted,
      `All: up to ${most}`,
      10,
      (AXIS_HEIGHT + HEAD_HEIGHT) / 2,
      GUTTER - 14,
    );
    this.#bars(bins.layers, bins.peak, HEAD_HEIGHT - 1, HEAD_HEIGHT - AXIS_HEIGHT - 3);
  }

  #range(range) {
    if (!range) return;
    const { surface, palette } = this;
    const [left, right] = [this.#x(range.from), this.#x(range.to)];
    surface.fill(palette.wash, left, 0, right - left, surface.height);
    for (const x of [left, right])
      surface.fill(palette.accent, Math.round(x), 0, 1, surface.height);
  }
}
