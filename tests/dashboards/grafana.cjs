// Answers the tests' questions about what Grafana would show: one JSON request a line.
const readline = require("node:readline");
const grafana = require("@grafana/data");

globalThis.window = globalThis;
globalThis.navigator ??= { languages: ["en-US"] };
const { panelFrames } = require("./panel_data.cjs");

async function draw(request) {
  const shown = await panelFrames(request);
  return shown.map((frame) =>
    frame.fields
      .filter((field) => !field.config.custom?.hideFrom?.viz)
      .map((field) => ({
        name: grafana.getFieldDisplayName(field, frame, shown),
        cells: Array.from(field.values, (value, valueRowIndex) => ({
          value: value ?? null,
          text: grafana.formattedValueToString(field.display(value)),
          colour: field.display(value).color?.toUpperCase() ?? null,
          link: field.getLinks({ valueRowIndex })[0]?.href ?? null,
        })),
      })),
  );
}

const commands = {
  draw,
  interval: ([seconds, points, least]) =>
    grafana.rangeUtil.calculateInterval({ from: 0, to: 1000 * seconds }, points, least).intervalMs / 1000,
  escapeRegex: grafana.escapeRegex,
  knowsUnit: (unit) => /^(suffix|time):/.test(unit) || unit in grafana.getValueFormatterIndex(),
};

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [command, argument] = JSON.parse(line);
    try {
      console.log(JSON.stringify({ result: await commands[command](argument) }));
    } catch (error) {
      console.log(JSON.stringify({ error: error.stack }));
    }
  }
})();
