// The waits in view, by site: who waited, in which stack, and who ended it from which.

import { byId, element, legendEntry, onClicks, showToggle } from "../dom.js";
import { formatCount, formatDuration, formatShare, pluralize } from "../format.js";
import { memo } from "../memo.js";
import { nameItem } from "../model/boxes.js";
import { sumAll } from "../model/sums.js";
import { framesOf, gatherWaits } from "../model/wait_sites.js";

const ITEMS_AT_A_TIME = 30;
const PARTIES_AT_A_TIME = 2;
const FRAMES_IN_SUMMARY = 8;

/** A list that shows `step` items at first, and more at the press of a button. */
function growingList(items, step, render) {
  const list = element("div");
  const more = element("button", { className: "more" });
  let shown = 0;
  more.onclick = () => {
    const next = items.slice(shown, shown + (shown > 0 ? ITEMS_AT_A_TIME : step));
    more.before(...next.map(render));
    shown += next.length;
    more.textContent = `${formatCount(items.length - shown)} more…`;
    more.hidden = shown === items.length;
  };
  list.append(more);
  more.onclick();
  return list;
}

/** Its innermost user functions, which open to all of its frames. */
function stackDetails(framing, stack, heading) {
  const { own, beyond } = framesOf(framing, stack);
  const code = own.slice(1);
  const user = code.filter(({ kind }) => kind !== "kernel");
  const inner = (user.length > 0 ? user : code).slice(-FRAMES_IN_SUMMARY).reverse();
  const chain = element("span", { className: "chain" }, inner.map(({ name }) => name).join(" < "));
  const details = element("details", {}, element("summary", {}, heading, chain));
  const line = ({ name, kind }) => element("li", { className: kind }, name);
  const open = () => details.append(element("ol", {}, ...[...own, ...beyond].reverse().map(line)));
  details.addEventListener("toggle", open, { once: true });
  return details;
}

function wakerList(framing, wakers) {
  const whole = sumAll(wakers.map(({ total }) => total));
  return growingList(wakers, PARTIES_AT_A_TIME, ({ name, total, stack }) => {
    const amount = `${formatDuration(total)} (${formatShare(total, whole)})`;
    return stackDetails(framing, stack, `Ended by ${name}: ${amount}`);
  });
}

function siteArticle(site, { waitKinds }, framing) {
  const { total, activity, idle, lock, count, longest, threads, wakers } = site;
  const kind = waitKinds[activity];
  const others = threads.length > 1 ? ` and ${formatCount(threads.length - 1)} more` : "";
  const title = `${formatDuration(total)} ${kind}${lock && ` under ${lock}`}${idle ? ", idle" : ""}`;
  const counts = `${pluralize(Math.round(count), "wait")}, longest ${formatDuration(longest)}`;
  return element(
    "article",
    {},
    element("h3", {}, legendEntry("■", `var(--${kind})`, title)),
    element("p", {}, `${threads[0].name}${others}; ${counts}`),
    ...(wakers.length > 0
      ? [stackDetails(framing, threads[0].stack, "Waited in"), wakerList(framing, wakers)]
      : [element("p", { className: "chain" }, "Waiting for a CPU.")]),
  );
}

export class WaitsPanel {
  constructor(viewer) {
    this.viewer = viewer;
    onClicks({
      "show-table": () => viewer.change({ tab: "table" }),
      "show-waits": () => viewer.change({ tab: "waits" }),
    });
  }

  #describeScope() {
    const { scope, wakersZoom } = this.viewer.view;
    const endedBy = wakersZoom?.depth > 0 ? ` that ${nameItem(wakersZoom)} ended` : "";
    return `All waits${scope && ` in ${scope}`}${endedBy}`;
  }

  #fill = memo((values, framing) => {
    const { profile, lanes, samples } = this.viewer.view;
    const { sites, wakers } = gatherWaits(profile, lanes, samples, values);
    const whole = formatDuration(sumAll(sites.map(({ total }) => total)));
    const heading = element("h3", {}, `${this.#describeScope()}: ${whole}`);
    byId("waits").replaceChildren(
      element("article", { id: "all-waits" }, heading, wakerList(framing, wakers)),
      growingList(sites, ITEMS_AT_A_TIME, (site) => siteArticle(site, profile, framing)),
    );
  });

  render() {
    const { view } = this.viewer;
    const shown = view.tab === "waits";
    showToggle("show-table", view.measure.hasWaits, !shown);
    showToggle("show-waits", view.measure.hasWaits, shown);
    byId("waits").hidden = !shown;
    if (shown) this.#fill(view.valuesInView, view.framing);
  }
}
