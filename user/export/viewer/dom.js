// The profile's text reaches the page only through textContent and canvases, never as markup.

export function byId(id) {
  return document.getElementById(id);
}

export function element(tag, properties = {}, ...children) {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

/** Gives an element its text, and hides it if there is none. */
export function showText(id, text) {
  Object.assign(byId(id), { hidden: !text, textContent: text || "" });
}

export function showToggle(id, offered, pressed) {
  Object.assign(byId(id), { hidden: !offered, ariaPressed: Boolean(pressed) });
}

/** `actions` are by the ids of buttons. */
export function onClicks(actions) {
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
}

/** A coloured sign and what it means, for a legend. */
export function legendEntry(sign, colour, meaning) {
  return element("span", {}, element("i", { style: `color: ${colour}` }, sign), meaning);
}

/** Runs the action that `actions` has for a pressed key. The browser keeps its own shortcuts. */
export function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const typing = event.target.matches("input, select") && event.key !== "Escape";
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (typing || modified || event.target.closest("dialog") || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

/** Shows a heading and lines beside a point of the window. */
export function showTooltip({ x, y }, [heading, ...lines]) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(
    element("strong", {}, heading),
    ...lines.filter(Boolean).map((line) => element("div", {}, line)),
  );
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const left = Math.max(0, Math.min(x + 12, innerWidth - width - 8));
  const top = y + height + 24 > innerHeight ? y - height - 12 : y + 18;
  tooltip.style.transform = `translate(${left}px, ${Math.max(0, top)}px)`;
}

/** A finger leaves as soon as it has tapped, so its tooltip stays until the next tap. */
export function onPointerLeave(target, action) {
  target.addEventListener("pointerleave", (event) => event.pointerType === "touch" || action());
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
