import { Activity } from "./activity.js";
import { hideTooltip, onKeys, showTooltip } from "./dom.js";
import { clamp, formatDuration, formatValue } from "./format.js";
import { buildLanes, describeLane, listLanes } from "./lanes.js";
import { chooseContexts } from "./selection.js";
import { Surface } from "./surface.js";
import {
  BIN_WIDTH,
  GUTTER,
  HEAD_HEIGHT,
  LANE_HEIGHT,
  TimelinePainter,
  plotWidth,
} from "./timeline_painter.js";

const SHORTEST_DRAG = 3; // Pixels.
const SHORTEST_RANGE = 10; // Microseconds.
const KEY_STEPS = 40; // Across the view.
const MOST_CACHED_LANES = 500;

/** A lane for each process and thread, from which the user chooses a lane and a range. */
export class Timeline {
  lanes = [];
  current = null; // Under the pointer, or the keyboard's cursor.
  dragged = null; // The range being dragged out.
  #rows = new Map();
  #bins = new Map();
  #activities = new Map();
  #anchor = null;

  constructor(scroller, profile, change) {
    this.profile = profile;
    this.change = change;
    this.processes = buildLanes(profile);
    this.overview = { threads: [...profile.threads.keys()] };
    this.surface = new Surface(
      scroller,
      () => new TimelinePainter(this).paint(),
      () => this.#bins.clear(),
    );
    this.#listenToPointer(scroller);
    this.#listenToKeys(scroller);
  }

  /** For a new event, view, order, container or thread name. */
  show(state) {
    const { profile } = this;
    this.state = state;
    this.view = state.view ?? profile.span;
    this.activity = this.#activities.get(state.event) ?? new Activity(profile, state.event);
    this.#activities.set(state.event, this.activity);
    this.chosen = chooseContexts(profile, { ...state, lane: null });
    this.#bins.clear();
    this.#list();
  }

  restyle(palette, state) {
    this.palette = palette;
    this.state = state;
    this.surface.repaint();
  }

  /** On the canvas; undefined for a lane that is not listed. */
  topOf(lane) {
    const row = this.#rows.get(lane);
    return row === undefined ? row : HEAD_HEIGHT + row * LANE_HEIGHT - this.surface.top;
  }

  binsOf(lane) {
    if (!this.#bins.has(lane)) {
      if (this.#bins.size > MOST_CACHED_LANES) this.#bins.clear();
      const count = Math.floor(plotWidth(this.surface) / BIN_WIDTH);
      this.#bins.set(lane, this.activity.bin(lane.threads, this.chosen, this.view, count));
    }
    return this.#bins.get(lane);
  }

  #list() {
    const { container, threadName } = this.state;
    const unfiltered = container === null && threadName === null;
    const threads = new Set(
      this.profile.contexts.filter((_, id) => this.chosen[id]).map(({ thread }) => thread),
    );
    this.lanes = listLanes(
      this.processes,
      (thread) => unfiltered || threads.has(thread),
      (lanes) => this.#arrange(lanes),
    );
    this.#rows = new Map(this.lanes.map((lane, row) => [lane, row]));
    this.surface.setContentHeight(HEAD_HEIGHT + this.lanes.length * LANE_HEIGHT + 4);
    this.surface.repaint();
  }

  #arrange(lanes) {
    if (!this.state.busiestFirst) return lanes;
    const totals = new Map(lanes.map((lane) => [lane, this.activity.total(lane.threads)]));
    return lanes.sort((a, b) => totals.get(b) - totals.get(a));
  }

  indentOf(lane) {
    const generation = this.state.busiestFirst ? 0 : Math.min(6, (lane.owner ?? lane).depth);
    return 20 + 9 * (generation + (lane.owner ? 1 : 0));
  }

  #momentAt(x) {
    const { from, to } = this.view;
    return from + clamp((x - GUTTER) / plotWidth(this.surface), 0, 1) * (to - from);
  }

  #laneAt(y) {
    if (y < HEAD_HEIGHT) return undefined;
    return this.lanes[Math.floor((y - HEAD_HEIGHT + this.surface.top) / LANE_HEIGHT)];
  }

  #describeWait(lane, moment) {
    const wait =
      lane.threads.length === 1 ? this.activity.waitAt(lane.threads[0], moment) : undefined;
    if (wait === undefined) return null;
    const waits = this.state.event;
    const { waitKinds, wakerKinds, contexts } = this.profile;
    const thread = contexts[waits.wakerContext[wait]];
    const waker = thread ? `${thread.name} ${thread.tid}` : wakerKinds[waits.waker[wait]];
    const length = formatDuration(waits.length[wait] * 1e3);
    return `Waiting here (${waitKinds[waits.kind[wait]]}) for ${length}${waker && `, woken by ${waker}`}`;
  }

  #point(lane, moment, at) {
    if (lane !== this.current) this.surface.repaint();
    this.current = lane;
    if (!lane) return hideTooltip();
    const { event } = this.state;
    const total = formatValue(this.activity.total(lane.threads), event);
    showTooltip(at, [
      ...describeLane(lane, moment),
      `${event.isWaits ? "Off-CPU time" : event.title}: ${total}`,
      this.#describeWait(lane, moment),
    ]);
  }

  #choose(lane) {
    if (lane) this.change({ lane: lane === this.state.lane ? null : lane });
  }

  #fold(lane) {
    if (!lane?.foldable) return;
    lane.folded = !lane.folded;
    this.#list();
  }

  #press(event) {
    if (event.button !== 0) return;
    const { x, y } = this.surface.pointOf(event);
    const lane = this.#laneAt(y);
    if (x >= GUTTER) {
      this.#anchor = x;
      event.target.setPointerCapture(event.pointerId);
    } else if (lane?.foldable && x < this.indentOf(lane)) this.#fold(lane);
    else this.#choose(lane);
  }

  #drag(event) {
    const { x, y } = this.surface.pointOf(event);
    event.target.style.cursor = x < GUTTER ? "pointer" : "crosshair";
    if (this.#anchor === null) {
      this.#point(this.#laneAt(y), x < GUTTER ? Infinity : this.#momentAt(x), event);
    } else if (Math.abs(x - this.#anchor) >= SHORTEST_DRAG) {
      const [from, to] = [this.#anchor, x]
        .sort((a, b) => a - b)
        .map((edge) => this.#momentAt(edge));
      this.dragged = { from, to: Math.max(to, from + SHORTEST_RANGE) };
      showTooltip(event, [formatDuration((to - from) * 1e3)]);
      this.surface.repaint();
    }
  }

  /** A click that was no drag removes the range. */
  #release(range) {
    if (this.#anchor === null) return;
    this.#anchor = this.dragged = null;
    hideTooltip();
    this.change({ range });
  }

  #listenToPointer(scroller) {
    const { canvas } = this.surface;
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#drag(event));
    canvas.addEventListener("pointerup", () => this.#release(this.dragged));
    canvas.addEventListener("pointercancel", () => this.#release(this.state.range));
    canvas.addEventListener("pointerleave", () => this.#point(null));
    scroller.addEventListener("blur", () => this.#point(null));
  }

  #moveCursor(step) {
    const row = clamp((this.#rows.get(this.current) ?? -1) + step, 0, this.lanes.length - 1);
    const lane = this.lanes[row];
    if (!lane) return;
    this.surface.reveal(row * LANE_HEIGHT, HEAD_HEIGHT + (row + 1) * LANE_HEIGHT);
    this.#point(lane, Infinity, this.surface.toWindow(GUTTER, this.topOf(lane)));
  }

  #moveRange(direction, endOnly) {
    const { view } = this;
    const step = Math.max(SHORTEST_RANGE, (view.to - view.from) / KEY_STEPS);
    if (!this.state.range)
      return this.change({ range: { from: view.from, to: view.from + 4 * step } });
    const { from, to } = this.state.range;
    const least = endOnly ? from + step - to : view.from - from;
    const shift = clamp(direction * step, least, view.to - to);
    this.change({ range: { from: endOnly ? from : from + shift, to: to + shift } });
  }

  #listenToKeys(scroller) {
    onKeys(scroller, {
      ArrowUp: () => this.#moveCursor(-1),
      ArrowDown: () => this.#moveCursor(1),
      ArrowLeft: (event) => this.#moveRange(-1, event.shiftKey),
      ArrowRight: (event) => this.#moveRange(1, event.shiftKey),
      Enter: () => this.#choose(this.current),
      " ": () => this.#fold(this.current),
    });
  }
}
