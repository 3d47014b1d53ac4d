// The note that names the models with no price, and says how to give them one.

import { html } from "./ui.js";

export function Unpriced({ models: named }) {
  const models = [...new Set(named)].sort();
  if (!models.length) return null;
  // JSON's quoting is also TOML's.
  const table = html`<code>[prices.${JSON.stringify(models[0])}]</code>`;
  return html`<p class="footnote" id="unpriced">
    <strong>There is no price for ${models.join(", ")}.</strong> Costs leave such a model out. To give it a price,
    add ${table} to the config file, with <code>input</code> and <code>output</code> in dollars per million tokens.
    Then restart the exporter.
  </p>`;
}
