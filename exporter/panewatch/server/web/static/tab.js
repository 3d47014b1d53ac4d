// The tab's title and icon: how many need the person, whatever the filter, and whether that is still known.

import { exporter } from "./exporter.js";
import { hostsInDoubt } from "./hosts.js";
import { supervisor } from "./supervisor.js";
import { counted, printable } from "./words.js";

export function drawTab(address, agents) {
  const { link } = exporter;
  const count = agents.filter((agent) => agent.needsPerson).length + supervisor.escalations.length;
  const doubt = { lost: "offline", stale: "stale" }[link];
  const unseen = doubt ? 0 : hostsInDoubt().length;
  const mark = [link !== "lost" && count, doubt, unseen && `${counted(unseen, "host")} unknown`].filter(Boolean).join(", ");
  const view = address.history ? "History" : printable(address.agent);
  const title = `${mark && `(${mark}) `}${view && `${view} · `}panewatch`;
  if (document.title !== title) document.title = title;
  const icon = `static/icon${doubt ? "-unsure" : count ? "-needed" : unseen ? "-unsure" : ""}.svg`;
  const element = document.getElementById("icon");
  if (element.getAttribute("href") !== icon) element.href = icon;
}
