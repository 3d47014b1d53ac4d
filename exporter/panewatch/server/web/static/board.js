// The rows, in their groups. Clocks and strips are kept up only for the rows in sight.

import { Row } from "./row.js";
import { spanFor } from "./strip.js";
import { fromTemplate, setText, waitingSince } from "./words.js";

const BUSY = new Set(["thinking", "reading", "working", "testing"]);
const MAX_QUERY_LENGTH = 6000;
const alphabet = new Intl.Collator([], { numeric: true });
const byName = (a, b) => alphabet.compare(a.name, b.name);
const byUrgency = (a, b) => a.urgency - b.urgency || waitingSince(a) - waitingSince(b) || byName(a, b);

// An agent is in the first group that takes it. Busy ones change state all the time, so they hold still by name.
const GROUPS = [
  { id: "needed", title: "Needs you", order: byUrgency, takes: (agent) => agent.needsPerson },
  { id: "busy", title: "At work", order: byName, takes: (agent) => BUSY.has(agent.state) || agent.reason === "retrying" },
  { id: "resting", title: "At rest", order: byUrgency, takes: (agent) => agent.state !== "exited" },
  { id: "exited", title: "Exited", order: byUrgency, takes: () => true },
];

export class Board {
  #rows = new Map();
  #inSight = new Set();
  #fetching = false;

  constructor(container, exporter) {
    this.exporter = exporter;
    this.groups = GROUPS.map((group) => {
      const section = container.appendChild(fromTemplate("group"));
      section.dataset.group = group.id;
      setText(section.querySelector(".title"), group.title);
      return { ...group, section, list: section.querySelector(".list") };
    });
    this.observer = new IntersectionObserver((entries) => this.#noteSight(entries), { rootMargin: "600px" });
  }

  get agents() {
    return Array.from(this.#rows.values(), (row) => row.agent);
  }

  replace(agents) {
    const names = new Set(agents.map((agent) => agent.name));
    for (const [name, row] of this.#rows) {
      if (names.has(name)) row.history.fetched = false;
      else this.remove(name);
    }
    for (const agent of agents) this.set(agent);
  }

  set(agent) {
    if (this.#rows.has(agent.name)) return this.#rows.get(agent.name).update(agent);
    const row = new Row(agent);
    this.#rows.set(agent.name, row);
    this.observer.observe(row.element);
  }

  remove(name) {
    const row = this.#rows.get(name);
    if (!row) return;
    this.#rows.delete(name);
    this.#inSight.delete(row);
    this.observer.unobserve(row.element);
    row.element.remove();
  }

  // Returns how many rows match `words`.
  draw(words) {
    const now = this.exporter.now();
    const shown = new Map(this.groups.map((group) => [group, []]));
    for (const row of this.#rows.values()) {
      const group = row.matches(words) ? this.groups.find(({ takes }) => takes(row.agent)) : null;
      if (row.element.parentNode !== group?.list) row.element.remove();
      if (group) row.draw(now);
      shown.get(group)?.push(row);
    }
    for (const [{ section, list, order }, rows] of shown) {
      section.hidden = !rows.length;
      setText(section.querySelector(".count"), String(rows.length));
      arrange(list, rows.sort((a, b) => order(a.agent, b.agent)));
    }
    return [...shown.values()].flat().length;
  }

  tick() {
    const now = this.exporter.now();
    let earliest = now;
    for (const { history } of this.#rows.values()) earliest = Math.min(earliest, history.transitions[0].at);
    const span = spanFor(now - earliest);
    for (const { section } of this.groups) setText(section.querySelector(".span"), span.label);
    for (const row of this.#inSight) {
      row.drawAge(now);
      row.drawStrip(now, span);
    }
    this.#fetchHistories();
  }

  #noteSight(entries) {
    for (const { target, isIntersecting } of entries) {
      const row = this.#rows.get(target.dataset.name);
      if (row && isIntersecting) this.#inSight.add(row);
      else this.#inSight.delete(row);
    }
    this.tick();
  }

  async #fetchHistories() {
    if (this.#fetching || !this.exporter.connected) return;
    const query = new URLSearchParams();
    const asked = [];
    for (const row of this.#inSight) {
      if (row.history.fetched || String(query).length > MAX_QUERY_LENGTH) continue;
      query.append("agent", row.agent.name);
      asked.push(row);
    }
    if (!asked.length) return;
    this.#fetching = true;
    const answer = await this.exporter.get(`api/transitions?${query}`);
    this.#fetching = false;
    if (!answer) return;
    const histories = new Map(Object.entries(answer));
    for (const { agent, history } of asked) {
      history.fillIn(histories.get(agent.name) ?? []);
      history.fetched = true;
    }
    this.tick();
  }
}

// Moves only the rows that are out of place, so that focus and selection survive.
function arrange(list, rows) {
  let next = list.firstElementChild;
  for (const { element } of rows) {
    if (element === next) next = next.nextElementSibling;
    else list.insertBefore(element, next);
  }
}
