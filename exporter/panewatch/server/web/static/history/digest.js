// The digest: what finished, failed, changed and waited in a period, by repository.

import { CopyButton } from "../copy.js";
import { whenRead } from "../seen.js";
import { html, useEffect, useRef, useState } from "../ui.js";
import { Unpriced } from "../unpriced.js";
import { clock, counted, duration } from "../words.js";
import { Conversations, Waits } from "./conversation.js";
import { Tiles, changedLines, costOf, repositoryName } from "./figures.js";
import { Nothing } from "./index-state.js";
import { PeriodChoice, chosenPeriod } from "./period.js";
import { Answer, ask, useAnswer } from "./query.js";
import { noteVisit, visitStart } from "./visit.js";

const SINCE_LAST_LOOK = "new";
const PERIODS = new Map([
  [SINCE_LAST_LOOK, "Since you last looked"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
]);
const MOST_WAITS = 5;
const VISIT_NOTE_MS = 10000;

function load(period) {
  if (period !== SINCE_LAST_LOOK) return ask("digest", { since: period }, { isZoned: true });
  const start = visitStart();
  return ask("digest", {}, { isZoned: true, ...(start && { method: "POST", body: start }) });
}

export function Digest({ address, index }) {
  const period = chosenPeriod(PERIODS, address, SINCE_LAST_LOOK);
  const [clearings, setClearings] = useState(0);
  const answer = useAnswer(() => load(period), `${period} ${clearings}`, index.version);
  const digest = answer.isOutdated ? null : answer.value;
  const news = period === SINCE_LAST_LOOK ? digest : null;
  const ref = useRef();
  const noteLook = () => ask("looked", {}, { method: "POST", body: { mark: news.mark } }).catch(() => {});
  // A digest of a part of the index must not stand for the whole.
  const isWhole = Boolean(news) && index.isWhole && answer.version === index.version;
  useReading(ref, isWhole && news.mark, noteLook);
  useVisit(news?.start);
  const clear = async () => {
    await noteLook();
    noteVisit({ after: news.mark });
    setClearings(clearings + 1);
    document.getElementById("period").focus();
  };
  return html`<div class="stack" id="digest" ref=${ref}>
    <div class="toolbar">
      <${PeriodChoice} periods=${PERIODS} chosen=${period} address=${address} />
      ${digest && html`<small id="digest-span">${spanOf(digest, news)}</small>`}
      ${digest && !isEmpty(digest) && html`<span class="buttons">
        ${isWhole && html`<button type="button" class="quiet" onClick=${clear}>Clear</button>`}
        <${CopyButton} text=${digest.markdown} label="Copy as Markdown" isLabelShown />
      </span>`}
    </div>
    <${Answer} answer=${answer}>
      ${(shown) => (isEmpty(shown) ? html`<${Empty} digest=${shown} index=${index} />` : html`<${Work} digest=${shown} />`)}
    <//>
  </div>`;
}

// The first digest is the one that the person came for. One that comes later also waits for a tap or a key.
function useReading(ref, mark, noteLook) {
  const isFirst = useRef(true);
  useEffect(() => {
    if (!mark) return;
    const wasSought = isFirst.current;
    isFirst.current = false;
    return whenRead(ref, wasSought, noteLook);
  }, [mark]);
}

function useVisit(start) {
  useEffect(() => {
    if (!start) return;
    noteVisit(start);
    // A visit that has lapsed in a hidden tab stays over, so that the next digest begins a new one.
    const timer = setInterval(() => !document.hidden && visitStart() && noteVisit(visitStart()), VISIT_NOTE_MS);
    return () => clearInterval(timer);
  }, [start]);
}

function spanOf({ since, lookedAt }, isNews) {
  return isNews && lookedAt === null ? `A first look, so since ${clock(since)}` : `Since ${clock(since)}`;
}

function isEmpty({ total }) {
  return !total.conversations && !total.waits;
}

function Empty({ digest, index }) {
  return html`<${Nothing} index=${index}>
    <h2>Nothing since ${clock(digest.since)}</h2>
    <p>No agent has worked in that time. A longer period may have something.</p>
  <//>`;
}

function Work({ digest: { total, repositories, longestWaits } }) {
  const tiles = [
    ["Finished", total.finished, `of ${counted(total.conversations, "conversation")}`],
    ["Failed", total.failed, "or blocked, or at a limit"],
    ["Files changed", total.filesChanged, changedLines(total)],
    ["Commits", total.commits, counted(total.pullRequests, "pull request")],
    ["Waited for you", duration(total.waitedSeconds), counted(total.waits, "time")],
    ["Cost", costOf(total), "at list prices"],
  ];
  return html`
    <${Tiles} tiles=${tiles} />
    ${repositories.map((repository) => html`<${Repository} key=${repository.name} ...${repository} />`)}
    ${longestWaits.length > 0 && html`<section id="longest-waits">
      <div class="heading"><h2>Longest waits</h2></div>
      <div class="panel"><${Waits} waits=${longestWaits.slice(0, MOST_WAITS)} repositories=${repositories} /></div>
    </section>`}
    <${Unpriced} models=${total.unpricedModels} />
  `;
}

function Repository({ name, total, conversations }) {
  const unlisted = total.conversations - conversations.length;
  return html`<section class="repository">
    <div class="heading">
      <h2><bdi>${repositoryName(name)}</bdi> <span class="count">${total.conversations}</span></h2>
      <small>${costOf(total)}</small>
    </div>
    <${Conversations} conversations=${conversations} isInDigest />
    ${unlisted > 0 && html`<p class="footnote">And ${unlisted} more, which the figures include.</p>`}
  </section>`;
}
