import {
  byId,
  hideTooltip,
  legendEntry,
  onClicks,
  onKeys,
  onPointerLeave,
  showText,
  showToggle,
  showTooltip,
} from "../dom.js";
import { clamp, formatDuration, formatValue } from "../format.js";
import { memo } from "../memo.js";
import { describeLane, listLanes } from "../model/lanes.js";
import { SHORTEST_PERIOD, formatPeriod } from "../model/period.js";
import { wakerOf } from "../model/wait_sites.js";
import { splitKeys, toggleKey } from "../state.js";
import { Surface } from "./surface.js";
import { TimelineLayout } from "./timeline_layout.js";
import { TimelinePainter } from "./timeline_painter.js";

/** With more, the tree would begin with helpers that hardly ran. */
const MOST_PROCESSES_AS_TREE = 8;
const SHORTEST_DRAG = 4; // Pixels.
const KEY_STEPS = 40; // Across the view.

/** A lane for each process and thread, from which the user chooses lanes and a period. */
export class Timeline {
  current = null; // The lane under the pointer, or the keyboard's cursor.
  dragged = null; // The period being dragged out.
  #anchor = null;

  constructor(viewer) {
    this.viewer = viewer;
    byId("timeline-panel").hidden = Boolean(viewer.view.profile.comparison);
    if (viewer.view.profile.comparison) return;
    this.surface = new Surface(byId("timeline"), () => new TimelinePainter(this).paint());
    this.#listenToButtons();
    this.#listenToPointer(byId("timeline"));
    this.#listenToKeys(byId("timeline"));
  }

  get #busiestFirst() {
    const { state, lanes } = this.viewer.view;
    return state.order
      ? state.order === "busiest"
      : lanes.processes.length > MOST_PROCESSES_AS_TREE;
  }

  #list = memo((activity, busiestFirst, foldKeys) => {
    const { profile, lanes, state } = this.viewer.view;
    const folds = new Set(splitKeys(foldKeys));
    const threads = new Set(
      profile.contexts.filter((_, id) => activity.contexts[id]).map(({ thread }) => thread),
    );
    const wanted = (thread) => !(state.container || state.comm) || threads.has(thread);
    const arrange = (some) => {
      if (!busiestFirst) return some;
      const totals = new Map(some.map((lane) => [lane, activity.total(lane.threads).counted]));
      return some.sort((a, b) => totals.get(b) - totals.get(a));
    };
    return { lanes: listLanes(lanes.processes, folds, wanted, arrange), folds, busiestFirst };
  });

  #layOut = memo((...inputs) => new TimelineLayout(this.surface, ...inputs));

  get layout() {
    const { activity, tracks, span, state } = this.viewer.view;
    const listing = this.#list(activity, this.#busiestFirst, state.folds);
    return this.#layOut(this.surface.width, span, listing, activity, tracks);
  }

  #showLegend = memo((measure, withIdle) => {
    const { waitKinds, stacks } = this.viewer.view.profile;
    const kinds = [...(measure.isWaits ? [] : ["running"]), ...waitKinds];
    if (!withIdle && stacks.idle.includes(1)) kinds.push("idle");
    byId("legend").replaceChildren(
      ...(measure.hasWaits ? kinds : []).map((kind) => legendEntry("■", `var(--${kind})`, kind)),
      legendEntry("•", "var(--muted)", "fork"),
      legendEntry("◆", "var(--accent)", "exec"),
      legendEntry("×", "var(--text)", "exit"),
    );
  });

  render() {
    if (!this.surface) return;
    const { state, measure, period } = this.viewer.view;
    const canStretch = period && state.time !== state.stretch;
    showToggle("busiest", true, this.#busiestFirst);
    showText("stretch", canStretch ? "Stretch" : state.stretch && "Whole timeline");
    this.#showLegend(measure, state.idle);
    this.surface.setContentHeight(this.layout.height);
    this.surface.repaint();
  }

  #listenToButtons() {
    const { viewer } = this;
    const reorder = () => viewer.change({ order: this.#busiestFirst ? "family" : "busiest" });
    const stretch = () => {
      const { time, stretch: shown } = viewer.view.state;
      viewer.change({ stretch: time === shown ? "" : time });
    };
    onClicks({ busiest: reorder, stretch });
    onKeys(document.documentElement, { b: reorder, z: stretch });
  }

  #describeWait(lane, moment) {
    const { profile, lanes, samples, activity } = this.viewer.view;
    const wait = lane.threads.length === 1 ? activity.waitAt(lane.threads[0], moment) : undefined;
    if (wait === undefined) return null;
    const kind = profile.waitKinds[profile.stacks.activity[samples.stack[wait]]];
    const waker = wakerOf(profile, lanes, samples, wait).name;
    const ending = samples.wakerStack[wait] ? `, ended by ${waker}` : "";
    return `Waiting here (${kind}) for ${formatDuration(samples.length[wait])}${ending}`;
  }

  #point(lane, moment, at) {
    if (lane !== this.current) this.surface.repaint();
    this.current = lane;
    if (!lane) return hideTooltip();
    const { measure, activity } = this.viewer.view;
    const { counted, idle } = activity.total(lane.threads);
    const rest = idle > 0 ? `, and ${formatDuration(idle)} idle` : "";
    showTooltip(at, [
      ...describeLane(lane, moment),
      `${measure.label}: ${formatValue(counted, measure)}${rest}`,
      this.#describeWait(lane, moment),
    ]);
  }

  /** Alone; with Ctrl, or by a finger, beside the others; with Shift, with all since the last. */
  #choose(lane, { shiftKey, ctrlKey, metaKey, pointerType }) {
    if (!lane) return;
    const { lanes: chosen } = this.viewer.view.state;
    const keys = splitKeys(chosen);
    const listed = this.layout.lanes.map(({ key }) => key);
    const ends = [keys.at(-1), lane.key].map((key) => listed.indexOf(key));
    let lanes = chosen === lane.key ? "" : lane.key;
    if (shiftKey && ends[0] >= 0) {
      const between = listed.slice(Math.min(...ends), Math.max(...ends) + 1);
      lanes = [...new Set([...keys, ...between])].join(".");
    } else if (ctrlKey || metaKey || pointerType === "touch") lanes = toggleKey(chosen, lane.key);
    this.viewer.change({ lanes });
  }

  #fold(lane) {
    if (lane?.foldable)
      this.viewer.change({ folds: toggleKey(this.viewer.view.state.folds, lane.key) });
  }

  #pointAt(event) {
    const { layout } = this;
    const { x, y } = this.surface.pointOf(event);
    this.#point(layout.laneAt(y), x < layout.gutter ? Infinity : layout.momentAt(x), event);
  }

  #drag(event) {
    const { layout } = this;
    const { x } = this.surface.pointOf(event);
    event.target.style.cursor = x < layout.gutter ? "pointer" : "crosshair";
    if (this.#anchor === null) {
      if (event.pointerType !== "touch") this.#pointAt(event);
    } else if (Math.abs(x - this.#anchor) >= SHORTEST_DRAG) {
      const from = layout.momentAt(Math.min(this.#anchor, x));
      const to = layout.momentAt(Math.max(this.#anchor, x));
      this.dragged = { from, to: Math.max(to, from + SHORTEST_PERIOD) };
      showTooltip(event, [formatDuration((to - from) * 1e3)]);
      this.surface.repaint();
    }
  }

  /** Among the times, a click removes the period, and a tap only tells of the lane. */
  #release(event) {
    const { layout, dragged } = this;
    const { x, y } = this.surface.pointOf(event);
    const lane = layout.laneAt(y);
    if (dragged) this.viewer.change({ time: formatPeriod(dragged) });
    else if (this.#anchor !== null) {
      if (event.pointerType !== "touch") this.viewer.change({ time: "" });
    } else if (lane?.foldable && x < layout.indentOf(lane)) this.#fold(lane);
    else if (x < layout.gutter) this.#choose(lane, event);
    this.#endDrag();
    if (!dragged) this.#pointAt(event);
  }

  #endDrag() {
    this.#anchor = this.dragged = null;
    hideTooltip();
    this.surface.repaint();
  }

  #listenToPointer(scroller) {
    const { canvas } = this.surface;
    canvas.addEventListener("pointerdown", (event) => {
      const { x } = this.surface.pointOf(event);
      if (event.button !== 0 || x < this.layout.gutter) return;
      this.#anchor = x;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => this.#drag(event));
    canvas.addEventListener("pointerup", (event) => event.button === 0 && this.#release(event));
    canvas.addEventListener("pointercancel", () => this.#endDrag());
    onPointerLeave(canvas, () => this.#point(null));
    scroller.addEventListener("blur", () => {
      this.current = null;
      this.surface.repaint();
    });
  }

  #moveCursor(step) {
    const { layout } = this;
    const { lanes } = layout;
    const lane = lanes[clamp(lanes.indexOf(this.current) + step, 0, lanes.length - 1)];
    if (!lane) return;
    layout.reveal(lane);
    this.#point(lane, Infinity, this.surface.toWindow(layout.gutter, layout.topOf(lane)));
  }

  #movePeriod(direction, endOnly) {
    const { span, period } = this.viewer.view;
    const step = Math.max(SHORTEST_PERIOD, (span.to - span.from) / KEY_STEPS);
    let moved = { from: span.from, to: span.from + 4 * step };
    if (period) {
      const { from, to } = period;
      const least = endOnly ? from + step - to : span.from - from;
      const shift = clamp(direction * step, least, span.to - to);
      moved = { from: endOnly ? from : from + shift, to: to + shift };
    }
    this.viewer.change({ time: formatPeriod(moved, step / 10) }, "period");
  }

  #listenToKeys(scroller) {
    onKeys(scroller, {
      ArrowUp: () => this.#moveCursor(-1),
      ArrowDown: () => this.#moveCursor(1),
      ArrowLeft: (event) => this.#movePeriod(-1, event.shiftKey),
      ArrowRight: (event) => this.#movePeriod(1, event.shiftKey),
      Enter: () => this.#choose(this.current, {}),
      "+": () => this.#choose(this.current, { ctrlKey: true }),
      " ": () => this.#fold(this.current),
    });
    scroller.addEventListener("keyup", ({ key }) => key === "Tab" && this.#moveCursor(0));
  }
}
