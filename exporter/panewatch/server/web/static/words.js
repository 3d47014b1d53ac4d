// How states, times and numbers are put to a person.

export const STATES = [
  "waiting", "error", "stuck", "thinking", "reading", "working", "testing", "complete", "idle", "unknown", "exited",
];
export const NOT_KNOWN = "–";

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

export function why(agent) {
  const sentence = WHY[`${agent.state} ${agent.reason}`] ?? "Needs you.";
  return agent.limitReset ? `${sentence} It resets at ${clock(agent.limitReset)}.` : sentence;
}

// A need's age goes on through `stuck`, where the state's begins again.
export function waitingSince(agent) {
  return agent.needsPerson && agent.need ? agent.need.since : agent.since;
}

export function clock(seconds) {
  const moment = new Date(seconds * 1000);
  const day = moment.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  return moment.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
}

export function duration(seconds) {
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

// All text reaches the page through here, and so stays text. Leaving equal text alone keeps a person's selection.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function fromTemplate(id) {
  return document.getElementById(id).content.firstElementChild.cloneNode(true);
}
