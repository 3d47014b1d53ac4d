// Where "since you last looked" began for this visit to the digest.
//
// Reading the digest moves the exporter's note of the last look. A visit goes on asking from where it began, so that a
// reload or a trip to the inbox takes nothing away. It ends when the digest has been out of sight for a while.

import * as session from "../session.js";

const ITEM = `panewatch-digest:${location.pathname}`;
const LONGEST_ABSENCE_MS = 15 * 60 * 1000;
let visit = stored();
// Another sign-in may be to another exporter at this address, as after the demo.
session.onChange(() => noteVisit(null));

// The `start` of the visit's first digest, or null if a new visit is due.
export function visitStart() {
  return visit && Math.abs(Date.now() - visit.shownAt) < LONGEST_ABSENCE_MS ? visit.start : null;
}

// Begins a visit at `start`, or notes that it goes on.
export function noteVisit(start) {
  visit = { start, shownAt: Date.now() };
  try {
    sessionStorage.setItem(ITEM, JSON.stringify(visit));
  } catch {
    // Where storage is forbidden, a visit lasts as long as the page does.
  }
}

function stored() {
  try {
    return JSON.parse(sessionStorage.getItem(ITEM));
  } catch {
    return null;
  }
}
