"""Tells a story to `promtool test rules`, and checks every alert at every evaluation of it. Times are minutes."""

import json
import subprocess
from collections import defaultdict

from panewatch.model import NEED_KINDS, State
from tests.alerts.parts import RULE_FILES

FOREVER = float("inf")
AS_ITS_STATE, NO_NEEDS = object(), object()


def need_kind(state, reason):
    if state == "error":
        return "limit" if reason == "rate_limit" else "error"
    return "review" if state == "complete" else reason if reason in NEED_KINDS else None


def selector(name, labels):
    return name + "{" + ",".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in labels) + "}"


def value_at(timeline, minute):
    """A timeline is a constant, a function of the minute, or {from this minute: value}. None is no series."""
    if isinstance(timeline, dict):
        timeline = next((timeline[start] for start in sorted(timeline, reverse=True) if start <= minute), None)
    return timeline(minute) if callable(timeline) else timeline


def promtool_test(file):
    done = subprocess.run(["promtool", "test", "rules", file], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, (done.stdout + done.stderr)[:3000]


class Host:
    """`link` is a timeline of: up; down, where a scrape fails; silent, where no sample arrives; and removed."""

    def __init__(self, instance, job, link, stale, labels):
        self.target, self.link = {"job": job, "instance": instance, **labels}, link
        self.series = {}
        self.metric("panewatch_build_info", 1, version="1")
        self.metric("panewatch_stale", stale)
        # A host that is stale has stopped polling, unless a story says otherwise.
        polled = {0: lambda minute: 0 if value_at(stale, minute) else minute * 60}
        self.metric("panewatch_job_last_success_timestamp_seconds", polled, job_name="poll")
        self.metric("panewatch_page_info", 1, url="http://page")

    def metric(self, name, timeline, **labels):
        self.series[name, tuple({**self.target, **labels}.items())] = timeline
        return self

    def agent(self, agent, states, *, need=AS_ITS_STATE, socket="/tmp/s", pane="%1", watched=0, **metrics):
        """`states` is a timeline of "state" or "state/reason". `metrics` are more panewatch_agent_* timelines.

        `need` is a timeline of (kind, the minute it began), or NO_NEEDS for an exporter that is too old to have any.
        Unless it is given, each state that calls for a person is one need.
        """
        states = states if isinstance(states, dict) else {0: states}

        def now(minute):
            return (value_at(states, minute) or "").partition("/")[::2]

        def add(name, timeline, **labels):
            def while_present(minute):
                return value_at(timeline, minute) if now(minute)[0] else None

            self.metric(f"panewatch_agent_{name}", while_present, agent=agent, **labels)

        add("info", 1, socket=socket, pane=pane)
        add("watched", watched)
        for state in State:
            add("state", lambda minute, state=state: int(now(minute)[0] == state), state=state.value)
        for state, reason in {now(start) for start in states if now(start)[1]}:
            add("state_reason", lambda m, s=(state, reason): 1 if now(m) == s else None, state=state, reason=reason)
        add("state_since_timestamp_seconds", {start: start * 60 for start in states})
        if need is AS_ITS_STATE:
            need = {start: (kind, start) if (kind := need_kind(*now(start))) else None for start in states}
        if need is not NO_NEEDS:
            add("needs_person", lambda minute: int((value_at(need, minute) or ["review"])[0] != "review"))
            needs = set(filter(None, need.values()))
            for kind in {kind for kind, _ in needs}:
                since = {start: each[1] * 60 if each and each[0] == kind else None for start, each in need.items()}
                add("need_since_timestamp_seconds", since, kind=kind)
            for began in {began for _, began in needs}:
                is_open = {start: 1 if each and each[1] == began else None for start, each in need.items()}
                add("need_info", is_open, need=f"id{began}")
        for name, timeline in metrics.items():
            add(name, timeline, **({"status": "open"} if name == "tasks" else {}))
        return self

    def input_series(self, minutes):
        links = [value_at(self.link, minute) for minute in minutes]
        series = {
            key: [value_at(timeline, m) if link == "up" else None for m, link in zip(minutes, links, strict=True)]
            for key, timeline in self.series.items()
        }
        series["up", tuple(self.target.items())] = [{"up": 1, "down": 0}.get(link) for link in links]
        for (name, labels), values in series.items():
            words, is_in_last_scrape = [], False
            for value, link in zip(values, links, strict=True):
                # A series ends with a marker only if the same run of Prometheus had it in the scrape before.
                words.append(
                    str(value) if value is not None else "stale" if is_in_last_scrape and link != "silent" else "_"
                )
                is_in_last_scrape = value is not None
            yield {"series": selector(name, labels), "values": " ".join(words)}


class Scenario:
    def __init__(self, folder):
        self.file, self.hosts, self.annotated, self.records = folder / "scenario.yml", [], [], {}

    def host(self, instance="desk", *, job="agents", link="up", stale=0, **labels):
        self.hosts.append(Host(instance, job, link, stale, labels))
        return self.hosts[-1]

    def recorded(self, name, labels, since):
        """A series that a rule in some other file records from that minute on."""
        self.records[selector(name, labels.items())] = since

    def says(self, minute, alertname, labels, annotations):
        expected = [{"exp_labels": labels, "exp_annotations": annotations}]
        self.annotated.append({"eval_time": f"{int(minute * 60)}s", "alertname": alertname, "exp_alerts": expected})

    def fires(self, *firings, until=15, step=15, scrape=None):
        """These, and nothing else. Each is (name, who, first minute, first quiet minute).

        `who` is "agent", "agent@instance", "@instance", or "" for a whole job. A dict of further labels may come last.
        """
        scrape = scrape or step
        expected = defaultdict(list)
        seconds = range(0, int(until * 60) + 1, step)
        for name, who, start, end, *more in firings:
            agent, _, instance = who.partition("@")
            labels = {"alertname": name, "job": self.hosts[0].target["job"], "agent": agent, **dict(*more)}
            labels["instance"] = instance or (agent and "desk")
            sample = {"labels": selector("", [pair for pair in labels.items() if pair[1]]), "value": 1}
            for second in seconds:
                expected[second] += [sample] * (start * 60 <= second < end * 60)
        # `without` leaves in any label that an alert should not have. Two alerts at once for one agent add up to 2.
        firing = 'sum without (alertstate, severity, since, burst) (ALERTS{alertstate="firing", alertname!="Watchdog"})'
        minutes = [second / 60 for second in range(0, int(until * 60) + 1, scrape)]
        inputs = [series for host in self.hosts for series in host.input_series(minutes)]
        for series, since in self.records.items():
            inputs.append({"series": series, "values": " ".join("1" if m >= since else "_" for m in minutes)})
        test = {
            "interval": f"{scrape}s",
            "input_series": inputs,
            "promql_expr_test": [{"expr": firing, "eval_time": f"{s}s", "exp_samples": expected[s]} for s in seconds],
            "alert_rule_test": self.annotated,
        }
        document = {
            "rule_files": list(map(str, RULE_FILES)),
            "evaluation_interval": f"{step}s",
            "group_eval_order": ["panewatch", "panewatch-heartbeat", "panewatch-supervisor"],
            "tests": [test],
        }
        self.file.write_text(json.dumps(document, ensure_ascii=False))
        promtool_test(self.file)
