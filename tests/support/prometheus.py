import json
import subprocess
import urllib.parse
from pathlib import Path

from tests.support.exporter import answers, fetch
from tests.support.waiting import free_port, until


def _address(url):
    return url.removeprefix("http://")


class Prometheus:
    """The real server, on loopback, with its data in `folder`.

    `targets` are the addresses or URLs that the job `job` scrapes; as a dict, it gives each one's extra labels.
    `config` replaces top-level keys of the configuration, and `args` are more flags.
    """

    def __init__(self, folder, targets=(), *, rule_files=(), alertmanager=None, job="panewatch", config=None, args=()):
        self.folder, self.url = Path(folder), f"http://127.0.0.1:{free_port()}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data, self.log, self.process = self.folder / "data", self.folder / "prometheus.log", None
        labels = targets if isinstance(targets, dict) else {target: {} for target in targets}
        groups = [{"targets": [_address(target)], "labels": extra} for target, extra in labels.items()]
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "scrape_configs": [{"job_name": job, "static_configs": groups}],
            "rule_files": [str(Path(file).resolve()) for file in rule_files],
        }
        if alertmanager:
            settings["alerting"] = {"alertmanagers": [{"static_configs": [{"targets": [_address(alertmanager)]}]}]}
        # JSON is YAML too.
        (self.folder / "prometheus.yml").write_text(json.dumps(settings | (config or {})))
        self.command = [
            "prometheus",
            f"--config.file={self.folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={self.data}",
            f"--web.listen-address={_address(self.url)}",
            # An alert lapses after four times this. With less, a busy machine's pause would make it a second page.
            "--rules.alert.resend-delay=10s",
            *args,
        ]

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)
        try:
            until(lambda: self.process.poll() is not None or answers(f"{self.url}/-/ready"), "Prometheus", 90)
            assert self.process.poll() is None, self.log.read_text()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        if self.process:
            # A clean shutdown takes seconds, to save data that no test reads again.
            self.process.kill()
            self.process.wait(30)

    __enter__ = start

    def __exit__(self, *error):
        self.stop()

    def api(self, path, params=None):
        """The `data` of /api/v1/PATH. An error from the server fails the test."""
        status, body = fetch(f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(params or {}, doseq=True)}")
        assert status == 200, f"{body}\n{params}"
        return json.loads(body)["data"]

    def query(self, expression, at=None):
        """A list of {"metric": labels, "value": [time, text]}."""
        return self.api("query", {"query": expression} | ({"time": at} if at else {}))["result"]

    def query_range(self, expression, start, end, step):
        """A list of {"metric": labels, "values": [[time, text], ...]}."""
        return self.api("query_range", {"query": expression, "start": start, "end": end, "step": step})["result"]

    def until(self, expression, timeout=60):
        """Returns the first result of `expression` that is not empty."""
        return until(lambda: self.query(expression), lambda: f"{expression}\n{self.log.read_text()[-2000:]}", timeout)
