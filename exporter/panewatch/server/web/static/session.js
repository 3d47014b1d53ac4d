// Whether this browser is signed in. Its key is kept in localStorage, which no other port or site can read, and is sent
// as a Bearer token. A cookie would go to every port of the host.

const ROOT = new URL("..", import.meta.url);
// Two exporters may stand behind one proxy, under different prefixes.
const ITEM = `panewatch-key:${ROOT.pathname}`;
const PATIENCE_MS = 30000;

const listeners = [];
let held = stored();
let state = { signedIn: held !== null, mayView: true, device: null, problem: null, command: "", tokenFile: "" };
let couldView = false;

// Uses the address's sign-in link, if it has one. It resolves to the state, and never rejects.
export async function start() {
  addEventListener("hashchange", redeemLink); // A link that is pasted into this tab does not load the page again.
  addEventListener("storage", (event) => {
    if (event.key !== ITEM && event.key !== null) return;
    held = stored();
    refresh();
  });
  return (await redeemLink()) ?? refresh();
}

export function key() {
  return held;
}

// Calls `listener` with the state whenever this browser is signed in or out, or a link fails.
export function onChange(listener) {
  listeners.push(listener);
}

// `fetch` with the key, for a path relative to the page. `body` is sent as JSON. It resolves to the Response.
export async function call(path, options = {}) {
  const response = await send(path, options);
  if (response.status === 401) await refresh();
  return response;
}

// Asks the exporter how this browser stands, as after a WebSocket was refused.
export function refresh() {
  return openSession({});
}

export function signInWithToken(text) {
  return openSession({ token: text });
}

// Resolves to a list of {id, name, signedInAt, lastSeenAt, isCurrent}.
export async function devices() {
  return answerOf(await call("api/devices"));
}

export async function signOutDevice(id) {
  const response = await call(`api/devices/${encodeURIComponent(id)}`, { method: "DELETE" });
  if (response.status !== 404) await answerOf(response); // One that is gone already is as good.
  if (id === state.device) await refresh();
}

function redeemLink() {
  const code = /^#signin=([\w-]*)/.exec(location.hash)?.[1];
  if (code === undefined) return null;
  history.replaceState(history.state, "", location.pathname + location.search);
  return openSession({ code });
}

async function openSession(proof) {
  const sent = held;
  let answer;
  try {
    answer = await (await send("api/session", { method: "POST", body: proof })).json();
  } catch {
    answer = { error: "The exporter did not answer. Try again." };
  }
  // Only the exporter's own verdict on a key ends it: a proxy's error or a lost connection does not.
  if (answer.signedIn === undefined) return { ...state, problem: answer.error ?? null };
  if (held !== sent && !answer.signedIn) return refresh(); // It signed in while this was on its way.
  const { signedIn, mayView, device, command, tokenFile } = answer;
  // An old link is no trouble to a browser that is signed in.
  const problem = signedIn ? null : (answer.error ?? null);
  const hasChanged = signedIn !== state.signedIn || answer.key !== held || (state.device && device !== state.device);
  if (answer.key !== held) keep(answer.key);
  state = { signedIn, mayView, device, problem, command, tokenFile };
  if (hasChanged || problem) for (const listener of listeners) listener(state);
  if (couldView && !mayView) location.reload(); // The exporter then shows its form, and nothing stays on screen.
  couldView = mayView;
  return state;
}

function send(path, { method = "GET", body, signal = AbortSignal.timeout(PATIENCE_MS) }) {
  const headers = held ? { Authorization: `Bearer ${held}` } : {};
  if (body !== undefined) headers["Content-Type"] = "application/json";
  return fetch(new URL(path, ROOT), { method, headers, signal, body: JSON.stringify(body) });
}

async function answerOf(response) {
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.error ?? `The exporter answered ${response.status}.`);
  return answer;
}

// Where storage is forbidden, the key lasts as long as the page does.
function stored() {
  try {
    return localStorage.getItem(ITEM);
  } catch {
    return null;
  }
}

function keep(newKey) {
  held = newKey;
  try {
    if (newKey) localStorage.setItem(ITEM, newKey);
    else localStorage.removeItem(ITEM);
  } catch {
    // See `stored`.
  }
}
