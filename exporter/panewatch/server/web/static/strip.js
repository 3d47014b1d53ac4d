// An agent's recent states, as a band of colour.

import { duration } from "./words.js";

const HOUR = 3600;
const CELLS = 90;
// While little has been seen, an hour-wide strip would be blank, so it starts narrow and widens.
const SPANS = [[300, "Last 5 minutes"], [900, "Last 15 minutes"], [HOUR, "Last hour"]];

export function spanFor(secondsSeen) {
  const [seconds, label] = SPANS.find(([limit]) => secondsSeen <= limit) ?? SPANS.at(-1);
  return { seconds, label };
}

export class History {
  transitions = [];
  fetched = false;

  note({ since, state }) {
    const last = this.transitions.at(-1);
    if (last?.state !== state) this.transitions.push({ at: Math.max(since, last?.at ?? since), state });
    while (this.transitions[1]?.at < since - HOUR) this.transitions.shift();
  }

  // Changes may have arrived while `earlier` was on its way.
  fillIn(earlier) {
    const end = earlier.at(-1)?.at ?? -Infinity;
    this.transitions = [...earlier, ...this.transitions.filter(({ at }) => at > end)];
  }

  draw(element, now, span) {
    // Cells lie on a fixed grid of time, so that the band slides and does not shimmer.
    const width = span.seconds / CELLS;
    const start = Math.ceil(now / width) * width - span.seconds;
    const cells = Array.from({ length: CELLS }, () => new Map());
    const totals = new Map();
    this.transitions.forEach(({ at, state }, index) => {
      const [from, to] = [Math.max(at, start), Math.min(this.transitions[index + 1]?.at ?? now, now)];
      if (to <= from) return;
      add(totals, state, to - from);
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
    element.style.backgroundImage = `linear-gradient(90deg, ${stops.join()})`;
    const shares = longestFirst(totals).map(([state, seconds]) => `${state} ${duration(seconds)}`);
    element.title = `${span.label}: ${shares.join(", ")}`;
  }
}

function add(sums, key, amount) {
  sums.set(key, (sums.get(key) ?? 0) + amount);
}

function longestFirst(sums) {
  return [...sums].sort((a, b) => b[1] - a[1]);
}
