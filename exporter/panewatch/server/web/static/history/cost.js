// The cost of a period, by day and by repository, under the present usage limits.

import { Panel } from "../agent-panels.js";
import { Limits } from "../limits.js";
import { html } from "../ui.js";
import { Unpriced } from "../unpriced.js";
import { clock, compact, counted } from "../words.js";
import { Bar, DayChart, dayName } from "./charts.js";
import { Tiles, changedLines, costOf, repositoryName } from "./figures.js";
import { Nothing } from "./index-state.js";
import { PeriodChoice, chosenPeriod } from "./period.js";
import { Answer, BROWSER_ZONE, ask, useAnswer } from "./query.js";

const PERIODS = new Map([7, 30, 90, 365].map((days) => [`${days}d`, `Last ${days} days`]));

export function Cost({ address, index }) {
  const period = chosenPeriod(PERIODS, address, "30d");
  const answer = useAnswer(() => ask("cost", { days: parseInt(period) }, { isZoned: true }), period, index.version);
  return html`<div class="stack" id="cost">
    <div class="toolbar">
      <${PeriodChoice} periods=${PERIODS} chosen=${period} address=${address} />
      ${answer.value && html`<small id="zone">${zoneNote(answer.value)}</small>`}
    </div>
    <${Answer} answer=${answer}>${(cost) => html`<${Spending} cost=${cost} index=${index} />`}<//>
    <${Limits} />
  </div>`;
}

function zoneNote({ zone }) {
  return zone ? `Days are those of ${zone}` : `Days are the exporter's own, since it does not know ${BROWSER_ZONE}`;
}

function Spending({ cost: { days, repositories, total, undatedTokens, updatedAt }, index }) {
  // Signed out, the page cannot have the index updated, nor learn how far an update is.
  const asOf = !index.status && html`<p class="footnote" id="cost-as-of">
    ${updatedAt ? `The index was last updated ${clock(updatedAt)}.` : "The index has not been built in full yet."}
  </p>`;
  const undated = undatedTokens > 0 && html`<p class="footnote">
    ${compact(undatedTokens)} tokens have no time, and so are in no period.
  </p>`;
  if (!total.models.length) {
    const nothing = html`<h2>Nothing was spent in these ${days.length} days</h2>`;
    return html`<${Nothing} index=${index}>${nothing}<//>${asOf}${undated}`;
  }
  const worked = days.filter((day) => day.models.length);
  const mean = { ...total, costDollars: total.costDollars && total.costDollars / worked.length };
  const tiles = [
    ["Cost", costOf(total), "at list prices"],
    ["Today", costOf(days.at(-1)), dayName(days.at(-1).key)],
    ["Daily mean", costOf(mean), `of ${counted(worked.length, "day")} with work`],
    ["Tokens", compact(total.totalTokens), `${compact(total.tokens.cache_read)} read from cache`],
  ];
  const dearest = Math.max(...repositories.map((each) => each.costDollars ?? 0));
  return html`
    <${Tiles} tiles=${tiles} />
    <${Panel} id="by-day" title="Cost by day">
      ${total.costDollars !== null && html`<${DayChart} days=${days} />`}
      <details open=${total.costDollars === null || undefined}>
        <summary>As a table</summary>
        <${Table} heading="Day" rows=${worked.toReversed()} nameOf=${(day) => dayName(day.key, { weekday: "short" })} />
      </details>
    <//>
    <${Panel} id="by-repository" title="Cost by repository">
      <${Table} heading="Repository" rows=${repositories} nameOf=${(each) => repositoryName(each.key)} fullBar=${dearest} />
    <//>
    <${Unpriced} models=${total.unpricedModels} />
    ${undated}${asOf}
  `;
}

// With `fullBar`, the cost that a bar of the full width stands for, the table is a chart too.
function Table({ heading, rows, nameOf, fullBar }) {
  return html`<table class="costs">
    <thead><tr>
      <th scope="col">${heading}</th><th scope="col">Cost</th><th scope="col">Tokens</th>
      <th scope="col" class="lines">Lines</th>
    </tr></thead>
    <tbody>${rows.map((row) => html`<tr key=${row.key}>
      <th scope="row"><div>
        <bdi>${nameOf(row)}</bdi>
        ${fullBar > 0 && html`<${Bar} share=${(row.costDollars ?? 0) / fullBar} />`}
      </div></th>
      <td>${costOf(row)}</td><td>${compact(row.totalTokens)}</td><td class="lines">${changedLines(row)}</td>
    </tr>`)}</tbody>
  </table>`;
}
