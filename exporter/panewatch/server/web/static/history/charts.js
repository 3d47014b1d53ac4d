// The charts of cost, in SVG. Places across are percentages, so a chart fits any width and its text keeps its size.

import { html, memo } from "../ui.js";
import { counted } from "../words.js";
import { costOf } from "./figures.js";

const TOP = 10;
const PLOT_HEIGHT = 170;
const BASE = TOP + PLOT_HEIGHT;
const HEIGHT = BASE + 30;
const MOST_GRID_STEPS = 4;
const MOST_DAY_LABELS = 5;
const BAR_SHARE = 0.72; // of a day's width
const THINNEST_BAR = 1.5;

// `key` is a day such as 2026-12-07, in the zone that was asked for. No zone may shift it again.
export function dayName(key, more = {}) {
  return new Date(key).toLocaleDateString([], { timeZone: "UTC", month: "short", day: "numeric", ...more });
}

// The least of 1, 2 and 5 times a power of ten, and at least a cent, that reaches `highest` in a few steps.
function gridStep(highest) {
  const least = Math.max(0.01, highest / MOST_GRID_STEPS);
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

export const DayChart = memo(({ days }) => {
  const dearest = days.reduce((found, day) => ((day.costDollars ?? 0) > (found.costDollars ?? 0) ? day : found));
  const step = gridStep(dearest.costDollars ?? 0);
  const steps = Math.max(1, Math.ceil((dearest.costDollars ?? 0) / step));
  const heightOf = (cost) => (PLOT_HEIGHT * cost) / (steps * step);
  const across = (index) => `${(100 * index) / days.length}%`;
  const labelEvery = Math.ceil(days.length / MOST_DAY_LABELS);
  const levels = Array.from({ length: steps + 1 }, (_, index) => index * step);
  const peak = `The most was ${costOf(dearest)}, on ${dayName(dearest.key)}.`;
  const label = `Cost on each of ${counted(days.length, "day")}. ${peak}`;
  const bar = (day, index) => {
    const height = day.costDollars ? Math.max(THINNEST_BAR, heightOf(day.costDollars)) : 0;
    return html`<g class="day" key=${day.key} data-day=${day.key}>
      <title>${dayName(day.key, { weekday: "short" })}: ${day.models.length ? costOf(day) : "nothing"}</title>
      <rect class="column" x=${across(index)} width=${across(1)} y=${TOP} height=${PLOT_HEIGHT} />
      <rect class="bar" x=${across(index + (1 - BAR_SHARE) / 2)} width=${across(BAR_SHARE)}
        y=${BASE - height} height=${height} rx="2" />
      ${day.unpricedModels.length > 0 && html`
        <circle class="unpriced" cx=${across(index + 0.5)} cy=${BASE - height - 6} r="3" />
      `}
    </g>`;
  };
  return html`<div class="day-chart">
    <svg role="img" aria-label=${label} width="100%" height=${HEIGHT}>
      ${levels.map((cost) => html`
        <line x1="0" x2="100%" y1=${BASE - heightOf(cost)} y2=${BASE - heightOf(cost)} />
        <text x="-8" y=${BASE - heightOf(cost) + 4} text-anchor="end">$${cost.toFixed(step < 1 ? 2 : 0)}</text>
      `)}
      ${days.map(bar)}
      ${days.map((day, index) => (days.length - 1 - index) % labelEvery === 0 && html`
        <text x=${across(index + 0.5)} y=${BASE + 20} text-anchor="middle">${dayName(day.key)}</text>
      `)}
    </svg>
    ${days.some((day) => day.unpricedModels.length) && html`
      <small>A dot marks a day that used a model with no price, which its bar leaves out.</small>
    `}
  </div>`;
});

// The figure stands beside it, so it says nothing to a screen reader.
export function Bar({ share }) {
  return html`<svg class="row-bar" aria-hidden="true" width="100%" height="12">
    <rect class="bar" width="${100 * share}%" height="12" rx="2" />
  </svg>`;
}
