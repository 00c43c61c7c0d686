// Colours for the canvases, from the theme's variables.

const THEME_COLOURS = [
  "panel",
  "line",
  "text",
  "muted",
  "accent",
  "wash",
  "life",
  "cpu",
  "match",
  "faded",
  "danger",
];

/** For each kind of function: the first hue and the range of hues. Others are grey. */
const FRAME_HUES = { user: [10, 36], kernel: [196, 24] };

/** In the order of profile.waitKinds. */
export const WAIT_COLOURS = ["#d9a521", "#e0526b", "#9a6fe0", "#2fa89a", "#7fa3cf", "#9299a5"];

function hashName(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return (hash >>> 8) / 2 ** 24;
}

export function readPalette() {
  const style = getComputedStyle(document.documentElement);
  const read = (name) => style.getPropertyValue(`--${name}`).trim();
  const saturation = Number(read("frame-saturation"));
  const lightness = Number(read("frame-lightness"));
  const frames = new Map();

  function mix({ name, kind }) {
    if (!FRAME_HUES[kind]) return `hsl(220 14% ${lightness + 8}%)`;
    const [first, range] = FRAME_HUES[kind];
    return `hsl(${first + range * hashName(name)} ${saturation}% ${lightness}%)`;
  }

  return {
    ...Object.fromEntries(THEME_COLOURS.map((name) => [name, read(name)])),
    frameText: read("frame-text"),
    frame(fn) {
      if (!frames.has(fn)) frames.set(fn, mix(fn));
      return frames.get(fn);
    },
  };
}
