// Colours for the canvases, from the theme's variables.

import { hashText } from "./format.js";
import { isNoise } from "./model/sums.js";

/** For each kind of function: the first hue and the range of hues. Others are grey. */
const FRAME_HUES = { user: [10, 36], kernel: [196, 24] };
/** Languages take these in turn. */
const LANGUAGE_HUES = [
  [85, 40],
  [245, 22],
  [150, 22],
  [330, 16],
];

export function readPalette(languages) {
  const style = getComputedStyle(document.documentElement);
  const known = new Map();
  const colour = (name) => {
    if (!known.has(name)) known.set(name, style.getPropertyValue(`--${name}`).trim());
    return known.get(name);
  };
  const saturation = Number(colour("frame-saturation"));
  const lightness = Number(colour("frame-lightness"));
  const grey = `hsl(220 14% ${lightness + 8}%)`;

  return {
    /** A variable's. */
    colour,
    frame({ name, kind, language }) {
      const hues = language
        ? LANGUAGE_HUES[languages.indexOf(language) % LANGUAGE_HUES.length]
        : FRAME_HUES[kind];
      if (!hues) return grey;
      const hue = hues[0] + (hues[1] * hashText(name)) / 2 ** 32;
      return `hsl(${hue} ${language ? 0.65 * saturation : saturation}% ${lightness}%)`;
    },
    /** Red grew and blue shrank, the deeper the more. */
    change(change) {
      if (isNoise(change)) return grey;
      const share = (change.after - change.before) / Math.max(change.before, change.after);
      const shade = lightness + 14 - 22 * Math.abs(share);
      return `hsl(${share > 0 ? 5 : 216} ${saturation}% ${shade}%)`;
    },
  };
}
