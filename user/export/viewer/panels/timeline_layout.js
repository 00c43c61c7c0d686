import { clamp } from "../format.js";

export const LANE_HEIGHT = 18;
export const AXIS_HEIGHT = 18;
export const TRACK_HEIGHT = 32;
const USUAL_GUTTER = 250;
const RIGHT_MARGIN = 8;
const BIN_WIDTH = 2;
const MOST_CACHED_CHARTS = 500;

/** Where things lie on the timeline's canvas, and their charts at that width. */
export class TimelineLayout {
  #charts = new Map();

  constructor(surface, width, span, listing, activity, tracks) {
    Object.assign(this, { surface, span, activity, tracks }, listing);
    this.gutter = Math.round(clamp(USUAL_GUTTER, 0.22 * width, 0.4 * width)); // The names.
    this.plotWidth = Math.max(BIN_WIDTH, width - this.gutter - RIGHT_MARGIN);
    this.headHeight = AXIS_HEIGHT + tracks.length * TRACK_HEIGHT; // It does not scroll.
    this.height = this.headHeight + this.lanes.length * LANE_HEIGHT + 4;
    this.rows = new Map(this.lanes.map((lane, row) => [lane, row]));
  }

  xOf(moment) {
    const { from, to } = this.span;
    return this.gutter + clamp((moment - from) / (to - from), 0, 1) * this.plotWidth;
  }

  momentAt(x) {
    const { from, to } = this.span;
    return from + clamp((x - this.gutter) / this.plotWidth, 0, 1) * (to - from);
  }

  /** Undefined for a lane that is not listed. */
  topOf(lane) {
    const row = this.rows.get(lane);
    return row === undefined ? row : this.headHeight + row * LANE_HEIGHT - this.surface.top;
  }

  laneAt(y) {
    if (y < this.headHeight) return undefined;
    return this.lanes[Math.floor((y - this.headHeight + this.surface.top) / LANE_HEIGHT)];
  }

  indentOf(lane) {
    const generation = this.busiestFirst ? 0 : Math.min(6, (lane.owner ?? lane).depth);
    return 18 + (this.gutter / 28) * (generation + (lane.owner ? 1 : 0));
  }

  reveal(lane) {
    const top = this.rows.get(lane) * LANE_HEIGHT;
    this.surface.reveal(top, top + this.headHeight + LANE_HEIGHT);
  }

  /** Of a track or a lane. */
  chartOf(source) {
    if (!this.#charts.has(source)) {
      const area = [this.span, Math.floor(this.plotWidth / BIN_WIDTH)];
      if (this.#charts.size > MOST_CACHED_CHARTS) this.#charts.clear();
      this.#charts.set(
        source,
        source.chart?.(...area) ?? this.activity.chart(source.threads, ...area),
      );
    }
    return this.#charts.get(source);
  }
}
