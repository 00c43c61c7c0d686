// Zoom and search for the SVGs. It adds its own controls, so a picture whose script does not run
// shows none. Names are read and written only as text.

import { searchNames } from "./viewer/name_search.js";

const SVG = "http://www.w3.org/2000/svg";
const MATCH_COLOUR = "#e08af0";
const picture = document.documentElement;
const [MARGIN, GRAPH_WIDTH, TEXT_INSET, TEXT_BASELINE, COLUMN_WIDTH, SHORTEST_LABEL] =
  picture.dataset.sizes.split(" ").map(Number);
const SLACK = 1e-6; // Places are rounded.

function add(parent, tag, attributes, space = SVG) {
  const made = parent.appendChild(document.createElementNS(space, tag));
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function readBox(group) {
  const [left, width] = group.dataset.place.split(" ").map(Number);
  const rect = group.querySelector("rect");
  return {
    group,
    rect,
    left,
    width,
    y: Number(rect.getAttribute("y")),
    fill: rect.getAttribute("fill"),
    name: group.firstChild.textContent.split("\n")[0],
    label: group.querySelector("text"),
    isGap: "gap" in group.dataset,
  };
}

function fit(name, room) {
  const characters = [...name];
  let used = 0;
  const end = characters.findIndex((character) => (used += character < "\u1100" ? 1 : 2) > room);
  return end < 0 ? name : `${characters.slice(0, end - 1).join("")}…`;
}

function holds(outer, inner) {
  const ends = inner.left + inner.width <= outer.left + outer.width + SLACK;
  return outer.y <= inner.y && inner.left >= outer.left - SLACK && ends;
}

function place(box, zoom) {
  const isInside = holds(zoom, box);
  box.group.style.display = isInside || holds(box, zoom) ? "" : "none";
  if (box.group.style.display) return;
  const x = MARGIN + (isInside ? (box.left - zoom.left) / zoom.width : 0) * GRAPH_WIDTH;
  const width = (isInside ? box.width / zoom.width : 1) * GRAPH_WIDTH;
  const room = Math.floor((width - 2 * TEXT_INSET) / COLUMN_WIDTH);
  box.rect.setAttribute("x", x);
  box.rect.setAttribute("width", width > 2 ? width - 0.5 : width);
  box.rect.style.opacity = isInside ? "" : 0.5;
  if (room >= SHORTEST_LABEL) box.label ??= add(box.group, "text", { y: box.y + TEXT_BASELINE });
  if (!box.label) return;
  box.label.setAttribute("x", x + TEXT_INSET);
  box.label.textContent = room >= SHORTEST_LABEL ? fit(box.name, room) : "";
}

/** How much of `zoom` some boxes cover. They are in the picture's order, parents first. */
function describeCover(found, zoom, boxes) {
  const cover = (some) => {
    let [sum, end] = [0, zoom.left];
    for (const { left, width } of some) {
      const right = Math.min(left + width, zoom.left + zoom.width);
      if (right > end) [sum, end] = [sum + right - Math.max(left, end), right];
    }
    return ((100 * sum) / zoom.width).toFixed(1);
  };
  const mayBeMore = cover(boxes.filter((box) => box.isGap || found.has(box))) !== cover(found);
  return `${mayBeMore ? "at least " : ""}${cover(found)}%`;
}

function addControls() {
  const area = { x: MARGIN, y: 48, width: GRAPH_WIDTH, height: 24 };
  const html = (parent, tag, more) => add(parent, tag, more, "http://www.w3.org/1999/xhtml");
  const bar = html(add(picture, "foreignObject", area), "div", { style: "display:flex;gap:8px" });
  const style = "font:inherit;height:22px;box-sizing:border-box";
  const search = html(bar, "input", { type: "search", placeholder: "Search ( / )", style });
  const zoomOut = Object.assign(html(bar, "button", { style }), { textContent: "Zoom out" });
  return { search, zoomOut, status: html(bar, "output", { style: "align-self:center" }) };
}

function enliven(boxes) {
  const { search, zoomOut, status } = addControls();
  const code = boxes.slice(1).filter(({ isGap }) => !isGap);
  const names = code.map(({ name }) => name);
  const [root] = boxes;
  let zoom = root;
  const showSearch = () => {
    const flags = search.value ? searchNames(names, search.value).flags : [];
    const found = new Set(code.filter((_, i) => flags[i]));
    const cover = (box) => describeCover(found, box, boxes);
    for (const box of code) box.rect.setAttribute("fill", found.has(box) ? MATCH_COLOUR : box.fill);
    status.textContent = search.value
      ? `Matches: ${cover(root)} of all${zoom === root ? "" : `, ${cover(zoom)} of what is in view`}`
      : "Click a box to zoom.";
    zoomOut.disabled = zoom === root;
  };
  const zoomTo = (box) => {
    zoom = box;
    for (const other of boxes) place(other, zoom);
    showSearch();
  };
  picture.addEventListener("click", ({ target }) => {
    const box = boxes.find(({ group }) => group === target.parentNode);
    if (box && !box.isGap) zoomTo(box);
  });
  search.addEventListener("input", showSearch);
  zoomOut.addEventListener("click", () => zoomTo(root));
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      search.value = "";
      zoomTo(root);
    } else if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  add(picture, "style", {}).textContent = "g:not([data-gap]) { cursor: pointer }";
  showSearch();
}

const groups = [...picture.querySelectorAll("g")];
if (groups.length > 0) enliven(groups.map(readBox));
