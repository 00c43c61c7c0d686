// What is said of a flame graph's box.

import { describeChange, describeShare, formatShare } from "../format.js";
import { lineageOf, nameItem, sumOver } from "../model/boxes.js";

/** Towards the callers, a box's weight is not its own but that of the function they lead to. */
function nameAmount(item) {
  const { chosen, selves } = item.graph;
  if (selves || item.depth === 0) return "Total";
  if (!chosen && item.depth === 1) return "Self";
  const { fn } = lineageOf(item)[chosen ? 0 : 1];
  return `${chosen ? "Total" : "Self"} of ${fn.name}, when called from here:`;
}

export function describeAmount(item, { measure, wakersZoom }) {
  const { graph } = item;
  const share = (value) => describeShare(value, graph.weights.sum, measure);
  if (graph.sides) return `${nameAmount(item)} ${describeChange(graph.changeOf(item), measure)}`;
  if (graph === wakersZoom?.graph) return `Ended waits of ${share(item.total)}`;
  const self = graph.selves ? `, self ${share(sumOver(item, graph.selves))}` : "";
  return `${nameAmount(item)} ${share(item.total)}${self}`;
}

/** Lines about where a function is from. */
export function describeOrigin({ language, file, module }) {
  return [language, file, module !== file && module];
}

/** Lines for a tooltip. */
export function describeItem(item, zoom, view) {
  const { fn } = item.boxes?.length === 1 ? item.boxes[0] : item;
  const isPart = zoom.total < item.graph.weights.sum && item.total < zoom.total;
  return [
    nameItem(item),
    describeAmount(item, view),
    isPart && `${formatShare(item.total, zoom.total)} of what is in view`,
    ...(fn ? describeOrigin(fn) : ["Click to see them."]),
  ];
}
