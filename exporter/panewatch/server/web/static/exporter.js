// The connection to the exporter, which mends itself. Addresses are relative, so it works under a proxy's prefix.

const CHECK_MS = 3000;
const PATIENCE_MS = 8000;
const MAX_RETRY_MS = 4000;

export class Exporter {
  connected = false;
  lostAt = null;
  health = null;
  supervisor = null;
  #socket = null;
  #retryMs = 250;
  #clockAhead = 0;

  constructor({ onMessage, onChange }) {
    this.onMessage = onMessage;
    this.onChange = onChange;
  }

  start() {
    this.#connect();
    this.#checkForever();
  }

  // The exporter's time, since a phone's clock may differ. It stops with the connection: what came after is not known.
  now() {
    return this.lostAt ?? Date.now() / 1000 + this.#clockAhead;
  }

  // Null on any failure.
  async get(path) {
    try {
      const response = await fetch(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
      if (response.status === 401) location.reload(); // The token has changed, and the page will ask for it.
      return response.ok ? await response.json() : null;
    } catch {
      return null;
    }
  }

  #connect() {
    const socket = new WebSocket(new URL("ws", location.href).href.replace(/^http/, "ws"));
    this.#socket = socket;
    socket.onclose = () => this.#lose(socket);
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "snapshot") {
        // An exporter that comes back may have other settings.
        Object.assign(this, { connected: true, lostAt: null, health: null, supervisor: null });
        this.#retryMs = 250;
        this.#check();
      }
      this.onMessage(message);
    };
  }

  #lose(socket) {
    if (socket !== this.#socket) return;
    this.#socket = socket.onmessage = null;
    socket.close();
    this.lostAt = this.now();
    this.connected = false;
    setTimeout(() => this.#connect(), this.#retryMs);
    this.#retryMs = Math.min(2 * this.#retryMs, MAX_RETRY_MS);
    this.onChange();
  }

  async #checkForever() {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, CHECK_MS));
      await this.#check();
    }
  }

  // A quiet socket looks the same whether the fleet is calm or the exporter has frozen, so this asks.
  async #check() {
    const socket = this.#socket;
    const health = await this.get("api/health");
    if (!health) return socket && this.#lose(socket);
    this.health = health;
    const ahead = health.now - Date.now() / 1000;
    if (Math.abs(ahead - this.#clockAhead) > 1) this.#clockAhead = ahead;
    if (this.supervisor?.mode !== "off") {
      this.supervisor = (await this.get("api/supervisor/escalations")) ?? this.supervisor;
    }
    this.onChange();
  }
}
