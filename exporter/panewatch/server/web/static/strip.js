// An agent's recent states, as a band of colour with its totals in words.

import { exporter } from "./exporter.js";
import { HOUR, earliestTransition, transitionsOf } from "./transitions.js";
import { html } from "./ui.js";
import { duration } from "./words.js";

const CELLS = 90;
// While little has been seen, an hour-wide strip would be blank, so it starts narrow and widens.
const SPANS = [
  { seconds: 300, label: "Last 5 minutes" },
  { seconds: 900, label: "Last 15 minutes" },
  { seconds: HOUR, label: "Last hour" },
];
let span = SPANS[0];

// All strips share one span, so that they can be compared.
export function chooseSpan() {
  const secondsSeen = exporter.now() - earliestTransition();
  span = SPANS.find(({ seconds }) => secondsSeen <= seconds) ?? SPANS.at(-1);
}

export function Strip({ name, isInSight, hasLegend, until = exporter.now() }) {
  const { gradient, totals } = measure((isInSight && transitionsOf(name)) || [], until);
  const shares = totals.map(([state, seconds]) => `${state} ${duration(seconds)}`);
  const label = `${span.label}${shares.length ? ": " : ""}${shares.join(", ")}`;
  return html`<div class="timeline">
    <div class="strip" role="img" aria-label=${label} style=${{ backgroundImage: gradient }} />
    <small class="span" aria-hidden="true">${span.label}</small>
    ${hasLegend && html`<${Legend} totals=${totals} />`}
  </div>`;
}

export function Legend({ totals }) {
  return html`<ul class="legend">
    ${totals.map(([state, seconds]) => html`<li data-state=${state}>${state} <b>${duration(seconds)}</b></li>`)}
  </ul>`;
}

function measure(transitions, now) {
  if (!transitions.length) return { gradient: "none", totals: [] };
  // Cells lie on a fixed grid of time, so that the band slides and does not shimmer. The totals are exact.
  const width = span.seconds / CELLS;
  const start = Math.ceil(now / width) * width - span.seconds;
  const cells = Array.from({ length: CELLS }, () => new Map());
  const totals = new Map();
  transitions.forEach((transition, index) => {
    const state = transition.state === "stuck" && transition.reason === "idle" ? "resting" : transition.state;
    const [from, to] = [Math.max(transition.at, start), Math.min(transitions[index + 1]?.at ?? now, now)];
    add(totals, state, to - Math.max(transition.at, now - span.seconds));
    for (let cell = Math.floor((from - start) / width); cell < CELLS && start + cell * width < to; cell++) {
      add(cells[cell], state, Math.min(to, start + (cell + 1) * width) - Math.max(from, start + cell * width));
    }
  });
  const states = cells.map((cell) => longestFirst(cell)[0]?.[0]);
  const stops = states.flatMap((state, cell) =>
    cell + 1 < CELLS && state === states[cell + 1]
      ? []
      : `${state ? `var(--${state})` : "transparent"} 0 ${(100 * (cell + 1)) / CELLS}%`,
  );
  return { gradient: `linear-gradient(90deg, ${stops.join()})`, totals: longestFirst(totals) };
}

function add(sums, key, amount) {
  if (amount > 0) sums.set(key, (sums.get(key) ?? 0) + amount);
}

export function longestFirst(sums) {
  return [...sums].sort((a, b) => b[1] - a[1]);
}
