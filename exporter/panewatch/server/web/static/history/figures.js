// How History puts the figures that its tabs share.

import { costOf as costOfAgent } from "../summary.js";
import { html } from "../ui.js";
import { compact } from "../words.js";

// In the history routes, `costDollars` is the cost of the models that have a price.
export function costOf({ costDollars, unpricedModels }) {
  return costOfAgent({ pricedDollars: costDollars, unpricedModels });
}

export function changedLines({ linesAdded, linesRemoved }) {
  return `+${compact(linesAdded)} −${compact(linesRemoved)}`;
}

export function repositoryName(name) {
  return name || "No repository";
}

// Each tile is a label, a figure and a remark.
export function Tiles({ tiles }) {
  return html`<dl class="tiles">
    ${tiles.map(([label, figure, remark]) => html`<div key=${label}>
      <dt>${label}</dt><dd><b>${figure}</b> <small><bdi>${remark}</bdi></small></dd>
    </div>`)}
  </dl>`;
}
