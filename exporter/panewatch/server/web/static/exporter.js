// What the exporter has told, over a connection that reconnects by itself. Addresses are relative, for a proxy's prefix.

import { forgetTransitions, noteState, refetchTransitions } from "./transitions.js";
import { redraw, redrawSoon } from "./redraw.js";
import * as session from "./session.js";

// The exporter reports its health every 2 s, so a socket that has been quiet for this long is dead.
const SILENCE_MS = 6000;
// The first snapshot may be megabytes on a slow line, so each attempt that runs out of time gives the next one longer.
const MAX_LOADING_MS = 60000;
const MAX_RETRY_MS = 4000;

class Exporter {
  agents = new Map();
  health = null;
  connections = 0; // how many have been made
  #socket = null;
  #isCurrent = false; // this socket has given a snapshot and its health
  #held = []; // what it said before that
  #heardAt = 0;
  #lostAt = null;
  #retry = null;
  #retryMs = 250;
  #loadingMs = SILENCE_MS;
  #clockAhead = 0;

  start() {
    this.connect();
    setInterval(() => this.checkSilence(), 500);
  }

  // One of connecting, live, stale and lost.
  get link() {
    if (!this.#isCurrent) return this.#lostAt === null ? "connecting" : "lost";
    return this.health.stale ? "stale" : "live";
  }

  get isConnected() {
    return this.#isCurrent;
  }

  get isSignedIn() {
    return Boolean(session.key() && this.health?.signedIn);
  }

  // The exporter's time, since a phone's clock may differ. It stops with the connection: what came after is not known.
  now() {
    return this.#lostAt ?? Date.now() / 1000 + this.#clockAhead;
  }

  serversThatAre(status) {
    return Object.entries(this.health?.servers ?? {}).flatMap(([socket, is]) => (is === status ? socket : []));
  }

  // Null on any failure.
  async get(path) {
    try {
      const response = await session.call(path);
      return response.ok ? await response.json() : null;
    } catch {
      return null;
    }
  }

  connect() {
    this.#close();
    const socket = new WebSocket(new URL("ws", location.href).href.replace(/^http/, "ws"));
    this.#socket = socket;
    this.#heardAt = Date.now();
    socket.onopen = () => socket.send(JSON.stringify({ type: "hello", key: session.key() }));
    socket.onclose = () => {
      this.#lose();
      session.refresh(); // This device may have been signed out.
    };
    socket.onmessage = ({ data }) => {
      // After a sleep, messages that waited in a buffer must not pass for news.
      if (this.checkSilence()) return;
      this.#heardAt = Date.now();
      if (this.#isCurrent) this.#take(JSON.parse(data));
      else this.#hold(JSON.parse(data));
      redrawSoon();
    };
  }

  // Gives up a silent socket, and says whether it did. It goes by the wall clock, which runs on while a phone sleeps.
  checkSilence() {
    const patience = this.#isCurrent ? SILENCE_MS : this.#loadingMs;
    const isSilent = this.#socket !== null && Math.abs(Date.now() - this.#heardAt) > patience;
    if (!isSilent) return false;
    if (!this.#isCurrent) this.#loadingMs = Math.min(2 * patience, MAX_LOADING_MS);
    this.#lose();
    return true;
  }

  // Takes what needs the token off the page at once, whether or not the exporter can be reached.
  forgetPrivateText() {
    for (const [name, agent] of this.agents) this.agents.set(name, { ...agent, title: null, needDetail: null });
  }

  // A connection begins with the public records, then the health, and for one who is signed in the private records.
  // Nothing is shown until all of that is in, so old rows never stand under "Live", and cards do not blink.
  #hold(message) {
    this.#held.push(message);
    const health = this.#held.findLast(({ type }) => type === "health");
    if (!health || (health.signedIn && message.type !== "snapshot")) return;
    for (const each of health.signedIn ? [message, health] : this.#held) this.#take(each);
    this.#held = [];
    this.connections++;
    if (!health.signedIn && session.key()) session.refresh();
  }

  #take(message) {
    if (message.type === "snapshot") this.#replace(message.agents);
    else if (message.type === "agent") this.#set(message);
    else if (message.type === "removed") this.#remove(message.agent);
    else if (message.type === "health") this.#noteHealth(message);
  }

  #replace(agents) {
    const names = new Set(agents.map((agent) => agent.name));
    for (const name of this.agents.keys()) if (!names.has(name)) this.#remove(name);
    for (const agent of agents) this.#set(agent);
    refetchTransitions();
  }

  #set(agent) {
    this.agents.set(agent.name, agent);
    noteState(agent, this.now());
  }

  #remove(name) {
    this.agents.delete(name);
    forgetTransitions(name);
  }

  #noteHealth(health) {
    this.health = health;
    this.#isCurrent = true;
    this.#lostAt = null;
    this.#retryMs = 250;
    this.#loadingMs = SILENCE_MS;
    const ahead = health.now - Date.now() / 1000;
    if (Math.abs(ahead - this.#clockAhead) > 1) this.#clockAhead = ahead;
  }

  #lose() {
    this.#close();
    this.#lostAt ??= this.#heardAt / 1000 + this.#clockAhead;
    this.#retry = setTimeout(() => this.connect(), this.#retryMs);
    this.#retryMs = Math.min(2 * this.#retryMs, MAX_RETRY_MS);
    redraw();
  }

  #close() {
    clearTimeout(this.#retry);
    if (this.#socket) Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
    this.#socket = null;
    this.#isCurrent = false;
    this.#held = [];
  }
}

export const exporter = new Exporter();
