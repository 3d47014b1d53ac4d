// The supervisor's mode and its escalations, which the page asks for every few seconds.

import { exporter } from "./exporter.js";
import { redrawSoon } from "./redraw.js";

const CHECK_MS = 3000;
let latestCheck = 0;
let checkedOn = null;

export const supervisor = { mode: null, suspended: false, escalations: [] };

export async function checkSupervisor() {
  const [check, { connections }] = [++latestCheck, exporter];
  const status = await exporter.get("api/supervisor/escalations");
  if (!status || check !== latestCheck) return;
  checkedOn = connections;
  // An agent's error is already a need of its own.
  Object.assign(supervisor, status, { escalations: status.escalations.filter(({ reason }) => reason !== "error") });
  redrawSoon();
}

export function watchSupervisor() {
  let isChecking = false;
  const check = async () => {
    // Only a restart can turn it on, and that makes a new connection.
    if (isChecking || (supervisor.mode === "off" && checkedOn === exporter.connections)) return;
    isChecking = true;
    await checkSupervisor();
    isChecking = false;
  };
  check();
  setInterval(check, CHECK_MS);
}
