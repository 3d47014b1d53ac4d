// Puts query results through Grafana's own transformations and overrides, in Node or in a browser.
// Written here, after Grafana's source, are only the parts that @grafana/data lacks: how the Prometheus data source
// makes frames, the list of field options, and the filling in of variables.
const grafana = require("@grafana/data");

const theme = grafana.createTheme();

grafana.standardTransformersRegistry.setInit(() =>
  Object.entries(grafana.standardTransformers)
    .filter(([name]) => name !== "seriesToColumnsTransformer") // an alias, with the id of another
    .map(([, each]) => ({ id: each.id, name: each.name, transformation: async () => each })),
);

const OPTIONS = ["unit", "min", "max", "fieldMinMax", "decimals", "noValue", "color", "thresholds", "mappings", "links", "displayName"];
const TABLE_OPTIONS = ["width", "minWidth", "align", "wrapText", "wrapHeaderText", "cellOptions", "hidden", "hideFrom.viz"];
const option = (path, isCustom) => ({
  id: isCustom ? `custom.${path}` : path,
  name: path,
  path,
  isCustom,
  shouldApply: (field) => field.type !== "time",
  process: path === "displayName" ? grafana.displayNameOverrideProcessor : grafana.identityOverrideProcessor,
  settings: { expandTemplateVars: true },
});
const fieldConfigRegistry = new grafana.FieldConfigOptionsRegistry(() => [
  ...OPTIONS.map((path) => option(path, false)),
  ...TABLE_OPTIONS.map((path) => option(path, true)),
]);

const samples = (series) => series.values ?? [series.value];
const times = (values) => ({ name: "Time", type: "time", config: {}, values: values.map(([at]) => at * 1000) });
const numbers = (values) => values.map(([, text]) => Number(text.replace("Inf", "Infinity")));

function seriesFrames(target, result) {
  return result.map((series) => {
    const legend = target.legendFormat.replace(/{{(\w+)}}/g, (_, label) => series.metric[label] ?? "");
    const config = legend && legend !== "__auto" ? { displayNameFromDS: legend } : {};
    const value = { name: "Value", type: "number", labels: series.metric, config, values: numbers(samples(series)) };
    return { refId: target.refId, length: samples(series).length, fields: [times(samples(series)), value] };
  });
}

function tableFrame(target, result, alone) {
  if (alone && !result.length) return { refId: target.refId, length: 0, fields: [] };
  const labels = [...new Set(result.flatMap((series) => Object.keys(series.metric).sort()))];
  const values = result.map((series) => series.value);
  const fields = [
    times(values),
    ...labels.map((name) => ({ name, type: "string", config: {}, values: result.map((row) => row.metric[name] ?? "") })),
    { name: alone ? "Value" : `Value #${target.refId}`, type: "number", config: {}, values: numbers(values) },
  ];
  return { refId: target.refId, length: result.length, fields };
}

function replaceVariables(text, scope, fallback) {
  const { frame, field, rowIndex } = scope.__dataContext.value;
  return text.replace(/\${([\w.]+)(?::(\w+))?}/g, (whole, path, format = fallback) => {
    const [root, , key] = path.split(".");
    if (root === "datasource" && format === "queryparam") return "var-datasource=prometheus";
    if (root === "__url_time_range") return "from=now-1h&to=now";
    if (root === "__field") return field.labels[key];
    if (root !== "__data") throw new Error(`unknown variable ${whole}`);
    const value = String(grafana.getFieldDisplayValuesProxy({ frame, rowIndex })[key] ?? "");
    return format === "percentencode" ? encodeURIComponent(value) : encodeURI(value);
  });
}

async function panelFrames({ panel, results }) {
  // Grafana passes over whatever it does not know.
  for (const { id } of panel.transformations ?? []) grafana.standardTransformersRegistry.get(id);
  for (const { matcher, properties } of panel.fieldConfig.overrides) {
    grafana.fieldMatchers.get(matcher.id);
    properties.forEach(({ id }) => fieldConfigRegistry.get(id));
  }
  const frames = panel.targets.flatMap((target, index) =>
    target.format === "table"
      ? tableFrame(target, results[index], panel.targets.length === 1)
      : seriesFrames(target, results[index]),
  );
  const data = await new Promise((next, error) =>
    grafana.transformDataFrame(panel.transformations ?? [], frames).subscribe({ next, error }),
  );
  const { fieldConfig } = panel;
  return grafana.applyFieldOverrides({ data, fieldConfig, fieldConfigRegistry, replaceVariables, theme });
}

module.exports = { panelFrames, theme };
