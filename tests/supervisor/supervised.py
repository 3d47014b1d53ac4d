import json
import signal

from tests.support.exporter import Exporter, fetch, panewatch
from tests.support.waiting import until

_ABOUT_A_CALL = ("permission", "question", "plan")


class Supervised(Exporter):
    """An exporter with a supervisor, and the ways in which a test watches it."""

    def __init__(self, folder, socket, claude_dir, config="", mode="act", *args):
        super().__init__(folder, socket, claude_dir, "--supervisor", mode, "--config", folder / "config.toml", *args)
        (folder / "config.toml").write_text(config)

    def run(self, *args, **options):
        options.setdefault("input", "")
        return panewatch(args[0], "--url", self.url, "--state-dir", self.state_dir, *args[1:], **options)

    def call(self, path, body=None, device=None):
        """The status and the JSON. It sends the token, or else a device's key."""
        headers = {"Authorization": "Bearer " + (device or (self.state_dir / "token").read_text().strip())}
        status, text = fetch(self.url + path, body and json.dumps(body).encode(), headers)
        return status, json.loads(text)

    def ask(self, route, body=None):
        status, said = self.call(f"/api/supervisor/{route}", body)
        assert status == 200, said
        return said

    def device_key(self):
        token = (self.state_dir / "token").read_text().strip()
        return self.call("/api/session", {"token": token})[1]["key"]

    def need_of(self, agent):
        """Its need, once a dialog's call has been logged."""

        def find():
            needs = (each for each in self.call("/api/needs")[1] if each["agent"] == agent)
            # A session file may tell of a dialog before the screen does, and the need then has no request.
            known = (each for each in needs if each["kind"] not in _ABOUT_A_CALL or (each["request"] or {}).get("tool"))
            return next(known, None)

        return until(find, lambda: f"a need of {agent}; saw {self.call('/api/needs')}")

    def answer(self, need, device=None, **reply):
        """The status, and the outcome or the code."""
        return self._outcome(f"/api/needs/{need['id']}/answer", {"mark": need.get("mark"), **reply}, device)

    def reply(self, agent, text, since, device=None):
        return self._outcome(f"/api/agents/{agent}/reply", {"text": text, "since": since}, device)

    def _outcome(self, path, body, device):
        status, said = self.call(path, body, device)
        print(path, status, said)  # A test that fails then shows the message.
        return status, said.get("outcome") or said.get("code")

    def send(self, agent, text):
        return self.ask("send", {"agent": agent, "text": text})[0]["id"]

    def audited(self, agent, kind=None, action=None, why=""):
        wanted = {"kind": kind, "action": action}
        rows = self.ask(f"audit?limit=1000&agent={agent}")
        return [
            row for row in rows if all(value in (None, row[key]) for key, value in wanted.items()) and why in row["why"]
        ]

    def keys_sent(self, agent):
        """A key that was withheld at the last moment, as when tmux is slow, never reached the pane."""
        keys = []
        for row in self.audited(agent, "key"):
            keys = keys[:-1] if row["action"] == "withheld" else [*keys, row["action"]]
        return keys

    def until_audited(self, agent, kind, action, why="", count=1):
        def seen():
            rows = "\n".join(" ".join(map(str, row.values())) for row in self.audited(agent))
            return f"{kind} {action} {why}; saw\n{rows}\n{self.scrape().states}\n{self.log.read_text()[-2000:]}"

        return until(lambda: len(rows := self.audited(agent, kind, action, why)) >= count and rows, seen)

    def rounds_pass(self, count=2):
        for _ in range(count):
            last = self.scrape().value("panewatch_supervisor_last_round_timestamp_seconds")
            self.until(
                lambda scrape, last=last: scrape.value("panewatch_supervisor_last_round_timestamp_seconds") > last
            )

    def escalated(self, reason):
        found = (each for each in self.json("/api/supervisor/escalations")["escalations"] if each["reason"] == reason)
        return list(found)

    def crash_and_restart(self):
        self.stop(signal.SIGKILL)
        self.start()
