// The charts at the top of the timeline, which share its axis and do not scroll.
//
// A track is { title, chart(period, binCount), formatPeak(peak) }. activity.js says what a chart is;
// a layer's name is that of its colour in theme.css.

import { formatValue, isTime } from "../format.js";

function activityTrack(activity) {
  const { profile, measure } = activity;
  const threads = [...profile.threads.keys()];
  const timeTitle = measure.isWaits
    ? "Threads waiting"
    : measure.hasWaits
      ? "Threads"
      : "CPUs busy";
  return {
    title: isTime(measure) ? timeTitle : measure.title,
    chart: (period, count) => activity.chart(threads, period, count),
    formatPeak: (peak) =>
      isTime(measure) ? peak.toFixed(peak < 1 ? 2 : 1) : `${formatValue(peak, measure)}/s`,
  };
}

/** The first is the sum of the lanes. Any other quantity over time is one more entry here. */
export function listTracks(activity) {
  return [activityTrack(activity), activity.profile.heldTrack].filter(Boolean);
}
