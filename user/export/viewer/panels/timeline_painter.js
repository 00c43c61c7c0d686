import { formatMoment, isTime } from "../format.js";
import { isUnfolded, nameLane } from "../model/lanes.js";
import { AXIS_HEIGHT, LANE_HEIGHT, TRACK_HEIGHT } from "./timeline_layout.js";

const TICK_SPACING = 70;

/** Draws one frame of a timeline. */
export class TimelinePainter {
  constructor({ surface, layout, viewer, current, dragged }) {
    Object.assign(this, { surface, layout, current, dragged });
    this.view = viewer.view;
    this.colour = viewer.palette.colour;
  }

  paint() {
    const { surface, layout, colour } = this;
    const first = Math.floor(surface.top / LANE_HEIGHT);
    const visible = layout.lanes.slice(first, first + surface.height / LANE_HEIGHT);
    for (const lane of visible) this.#lane(lane);
    for (const lane of visible) this.#events(lane);
    surface.fill(colour("panel"), 0, 0, surface.width, layout.headHeight);
    this.#axis();
    layout.tracks.forEach((track, i) => this.#track(track, AXIS_HEIGHT + i * TRACK_HEIGHT));
    this.#period(this.dragged ?? this.view.period);
  }

  #inView(moment) {
    return moment !== null && moment >= this.layout.span.from && moment <= this.layout.span.to;
  }

  /** `full` is the value that fills the height. Nothing is drawn beyond `right`. */
  #bars(layers, full, bottom, height, right = Infinity) {
    const { pen } = this.surface;
    const { gutter, plotWidth } = this.layout;
    const step = plotWidth / layers[0].values.length;
    const stacked = new Float32Array(layers[0].values.length);
    for (const { name, values } of layers) {
      pen.fillStyle = this.colour(name);
      values.forEach((value, bin) => {
        const x = Math.round(gutter + bin * step);
        if (value === 0 || x > right) return;
        const below = stacked[bin];
        stacked[bin] = Math.min(height, Math.max(1, below + (value / full) * height));
        const width = Math.round(gutter + (bin + 1) * step) - x;
        pen.fillRect(x, bottom - stacked[bin], width, stacked[bin] - below);
      });
    }
  }

  #lane(lane) {
    const { surface, layout, view, colour } = this;
    const y = layout.topOf(lane);
    const middle = y + LANE_HEIGHT / 2;
    const { threads } = view;
    if (threads && lane.threads.every((thread) => threads.has(thread)))
      surface.fill(colour("wash"), 0, y, surface.width, LANE_HEIGHT);
    if (lane === this.current) surface.fill(colour("wash"), 0, y, layout.gutter, LANE_HEIGHT);
    const indent = layout.indentOf(lane);
    if (lane.foldable)
      surface.write(
        colour("muted"),
        isUnfolded(lane, layout.folds) ? "▾" : "▸",
        indent - 12,
        middle,
      );
    const ink = colour(lane.owner ? "muted" : "text");
    surface.write(ink, nameLane(lane), indent, middle, layout.gutter - indent - 8);
    const [left, right] = [layout.xOf(lane.start), layout.xOf(lane.end ?? Infinity)];
    surface.fill(colour("life"), left, y + 2, right - left, LANE_HEIGHT - 4);
    const { layers, peak, idle } = layout.chartOf(lane);
    // A full lane is one busy thread, or more for a process that had more.
    // Other events have no such natural size, so their lanes share that of their sum.
    const full = isTime(view.measure) ? Math.max(1, peak) : layout.chartOf(layout.tracks[0]).peak;
    const all = [...layers, { name: "idle", values: idle }];
    this.#bars(all, full, y + LANE_HEIGHT - 2, LANE_HEIGHT - 4, right);
  }

  #events(lane) {
    const { surface, layout, colour } = this;
    const middle = layout.topOf(lane) + LANE_HEIGHT / 2;
    const mark = (ink, sign, moment) => {
      if (this.#inView(moment)) surface.write(colour(ink), sign, layout.xOf(moment), middle);
    };
    // Out of the family's order, the lines from parents would be a tangle.
    const linked = !layout.busiestFirst || lane === this.current;
    if (linked && lane.creator && this.#inView(lane.start)) {
      const above = layout.topOf(lane.creator) ?? layout.topOf(lane.creator.owner) ?? middle;
      const top = Math.max(0, above + LANE_HEIGHT / 2);
      surface.fill(colour("muted"), Math.round(layout.xOf(lane.start)), top, 0.6, middle - top);
    }
    surface.pen.textAlign = "center";
    mark("muted", "•", lane.start);
    for (const { fromExec, start } of lane.programs) if (fromExec) mark("accent", "◆", start);
    mark(lane.status > 0 ? "danger" : "text", "×", lane.end);
    surface.pen.textAlign = "left";
  }

  #axis() {
    const { surface, layout, colour } = this;
    const { from, to } = layout.span;
    const least = ((to - from) * TICK_SPACING) / layout.plotWidth;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    const first = Math.ceil(from / step);
    for (let tick = 0; tick <= layout.plotWidth / TICK_SPACING; tick++) {
      const moment = (first + tick) * step;
      if (moment >= to) return;
      const x = Math.round(layout.xOf(moment));
      const text = formatMoment(moment, step);
      const overhang = x + 4 + surface.pen.measureText(text).width > surface.width;
      surface.fill(colour("line"), x, 3, 1, layout.headHeight - 3);
      if (!overhang) surface.write(colour("muted"), text, x + 4, AXIS_HEIGHT / 2 + 1);
    }
  }

  #track(track, top) {
    const { surface, layout, colour } = this;
    const { layers, peak } = layout.chartOf(track);
    const room = layout.gutter - 14;
    surface.write(colour("text"), track.title, 10, top + 7, room);
    surface.write(colour("muted"), `up to ${track.formatPeak(peak)}`, 10, top + 22, room);
    surface.fill(colour("line"), 0, top + TRACK_HEIGHT - 1, surface.width, 1);
    this.#bars(layers, peak, top + TRACK_HEIGHT - 1, TRACK_HEIGHT - 3);
  }

  #period(period) {
    if (!period) return;
    const { surface, layout, colour } = this;
    const [left, right] = [layout.xOf(period.from), layout.xOf(period.to)];
    surface.fill(colour("wash"), left, 0, right - left, surface.height);
    for (const x of [left, right])
      surface.fill(colour("accent"), Math.round(x), 0, 1, surface.height);
  }
}
