// How states, times and numbers are put to a person.

export const STATES = [
  "waiting", "error", "stuck", "thinking", "reading", "working", "testing", "complete", "idle", "unknown", "exited",
];
export const NOT_KNOWN = "–";
// From this share on, a usage limit or a context has the colour of a warning.
export const NEARLY_FULL = 0.8;
const EXCERPT_LENGTH = 300;
const HALF_A_YEAR_MS = 182 * 86400 * 1000;

const WHY = {
  "waiting permission": "Asks for permission to go on.",
  "waiting question": "Has a question for you.",
  "waiting plan": "Has a plan for you to approve.",
  "waiting trust": "Asks whether you trust its folder.",
  "waiting dialog": "Has a dialog open.",
  "idle asked": "Asked you something.",
  "idle blocked": "Says that it cannot go on.",
  "stuck blocked": "Said that it cannot go on, and has had no answer.",
  "error retrying": "The API keeps failing, and it is still retrying.",
  "stuck asked": "Asked you something, and has had no answer.",
  "stuck unfinished": "Stopped with tasks still open.",
  "stuck stalled": "Looks busy, but nothing advances.",
  "stuck looping": "Keeps making the same failing call.",
  "error rate_limit": "Hit a usage limit.",
  "error auth": "Needs you to sign in again.",
  "error billing": "Has a billing problem.",
  "error context": "Has run out of context.",
  "error api": "Gave up after the API failed.",
  "error output": "Ended on an error.",
  "exited crashed": "Ended without quitting.",
};

// Other tools have a `command` too, which is their URL or their arguments.
const SHELL_TOOL = /^(bash|.*shell.*|exec_command|)$/i;

function permissionSentence({ tool, command, diff }) {
  if (diff) return "Wants to change a file.";
  if (command && SHELL_TOOL.test(tool)) return "Wants to run a command.";
  return tool && `Wants to use ${tool}.`;
}

export function why(agent) {
  const request = agent.need?.kind === "permission" && agent.needDetail?.request;
  if (request && permissionSentence(request)) return permissionSentence(request);
  if (agent.need?.kind === "review") return "Has finished.";
  const sentence = WHY[`${agent.state} ${agent.reason}`] ?? "Needs you.";
  return agent.limitReset ? `${sentence} It resets at ${clock(agent.limitReset)}.` : sentence;
}

// An agent that is `stuck` only by having rested for long is shown as idle.
export function shownState(agent) {
  return agent.isResting ? "idle" : agent.state;
}

// The age of a need or a rest goes on through `stuck`, where the state's begins again.
export function waitingSince(agent) {
  return agent.needsPerson && agent.need ? agent.need.since : (agent.restingSince ?? agent.since);
}

export function clock(seconds) {
  const moment = new Date(seconds * 1000);
  const day = moment.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  const year = Math.abs(Date.now() - moment) > HALF_A_YEAR_MS ? { year: "numeric" } : {};
  return moment.toLocaleString([], { ...year, ...day, hour: "numeric", minute: "2-digit" });
}

export function duration(seconds) {
  if (seconds === null) return NOT_KNOWN;
  const whole = Math.max(0, Math.floor(seconds));
  const [minutes, hours] = [Math.floor(whole / 60), Math.floor(whole / 3600)];
  if (whole < 60) return `${whole}s`;
  if (minutes < 10 && whole % 60) return `${minutes}m ${whole % 60}s`;
  if (minutes < 60) return `${minutes}m`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function compact(number) {
  return number === null ? NOT_KNOWN : compactFormat.format(number);
}

export function counted(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

export function needYou(agents) {
  return `${counted(agents, "agent")} need${agents === 1 ? "s" : ""} you`;
}

// How an answer begins, without the commonest marks of Markdown.
export function excerptOf(text) {
  return text.slice(0, EXCERPT_LENGTH).replace(/\*\*|`|^#+ /gm, "");
}

// A path inside the agent's folder is given from there. Any other stays whole, so that it stands out.
export function shortPath(path = "", cwd = "") {
  const isInside = cwd && path.startsWith(`${cwd}/`) && !path.split("/").includes("..");
  return isInside ? path.slice(cwd.length + 1) : path;
}

// Only what is full is called 100%.
export function percent(ratio) {
  return `${Math.min(Math.round(100 * ratio), ratio < 1 ? 99 : Infinity)}%`;
}

export function dollars(amount) {
  return `$${amount.toFixed(2)}`;
}

// A cost at list prices. With `isPartial`, some of it has no price.
export function estimate(amount, isPartial = false) {
  if (isPartial) return `≥${dollars(amount)}`;
  return amount > 0 && amount < 0.005 ? "<$0.01" : `~${dollars(amount)}`;
}

// The exporter does this to what it sends. This is for text from the address, and for Markdown's `&#x202e;`.
export function printable(text) {
  return text.replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, "\ufffd");
}
