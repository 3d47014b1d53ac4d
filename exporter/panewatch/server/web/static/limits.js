// Each account's usage limits, and today's cost against the daily budget. They come with the exporter's health.

import { exporter } from "./exporter.js";
import { html } from "./ui.js";
import { NEARLY_FULL, clock, dollars, duration, estimate, percent } from "./words.js";

const WINDOW_WORDS = { five_hour: "5-hour", seven_day: "weekly" };

export function Limits() {
  const { limits, today, budgetDollars } = exporter.health;
  if (!limits.length && !budgetDollars) return null;
  return html`<section id="limits" aria-labelledby="limits-title">
    <h2 id="limits-title">Limits</h2>
    <ul class="limits">
      ${limits.map((limit) => html`<${UsageLimit} key="${limit.kind} ${limit.account} ${limit.window}" limit=${limit} />`)}
      ${budgetDollars && html`<${Budget} today=${today} budgetDollars=${budgetDollars} />`}
    </ul>
  </section>`;
}

function UsageLimit({ limit }) {
  const { kind, account, window, windowMinutes, fresh, ratio, lastRatio, resetsAt, readAt, forecastAt } = limit;
  const now = exporter.now();
  const name = html`<bdi>${kind}</bdi>${account !== "default" && html` (<bdi>${account}</bdi>)`},
    ${" "}${WINDOW_WORDS[window] ?? `${windowMinutes}-minute`}`;
  const age = exporter.isConnected ? `${duration(now - readAt)} ago` : `at ${clock(readAt)}`;
  const reset = resetsAt && (resetsAt > now ? `Resets ${clock(resetsAt)}` : "It has reset since");
  // With no connection, nothing would say when the reading goes stale.
  if (!fresh || !exporter.isConnected) {
    return html`<${Meter} name=${name} amount="not known now" ratio=${null}
      details=${[`Was ${percent(lastRatio)}, ${age}`, reset]} />`;
  }
  const forecast = forecastAt && `At this rate it runs out ${forecastAt > now ? `at ${clock(forecastAt)}` : "about now"}.`;
  return html`<${Meter} name=${name} amount="${percent(ratio)} used" ratio=${ratio} details=${[reset, `Read ${age}`]}
    warning=${forecast} />`;
}

function Budget({ today, budgetDollars }) {
  const budget = dollars(budgetDollars);
  if (!today || !exporter.isConnected) {
    return html`<${Meter} name="Today's cost" amount="not known now" ratio=${null}
      details=${[`The budget is ${budget}`]} />`;
  }
  const { costDollars, costPartial, endsAt, asOf } = today;
  return html`<${Meter} name="Today's cost" amount="${estimate(costDollars, costPartial)} of ${budget}"
    ratio=${costDollars / budgetDollars}
    details=${[`Resets ${clock(endsAt)}`, `Read ${duration(exporter.now() - asOf)} ago`]}
    warning=${costDollars > budgetDollars && "It is over the daily budget."} />`;
}

// A `ratio` of null draws no bar, since an empty one would say that nothing is used.
function Meter({ name, amount, ratio, details, warning }) {
  const level = ratio === null ? "unknown" : ratio >= 1 ? "full" : ratio >= NEARLY_FULL || warning ? "high" : "low";
  return html`<li class="meter" data-level=${level}>
    <p class="meter-top"><span>${name}</span> <b>${amount}</b></p>
    <div class="track">${ratio !== null && html`<i class="fill" style=${{ width: percent(Math.min(ratio, 1)) }} />`}</div>
    <small>${details.filter(Boolean).join(" · ")}</small>
    ${warning && html`<p class="warning">${warning}</p>`}
  </li>`;
}
