"""Lists the public interface of the checkout that it runs in, one line for each thing that a user can depend on.

To hold a new release, run `.venv/bin/python PATH/interface.py >PATH/interface/COMMIT.txt` in a checkout of it.
"""

import contextlib
import gc
import json
import os
import re
import sys
import tempfile
import tomllib
from pathlib import Path

import click
import yaml
from msgspec import inspect

sys.path.insert(0, os.getcwd())

from panewatch import cli, service
from panewatch.config.load import OPTIONS
from panewatch.config.settings import Settings
from tests.faults.checks import one_turn, until_exact
from tests.supervisor.supervised import Supervised
from tests.support.exporter import fetch, panewatch
from tests.support.simulation import Simulation
from tests.support.tmux import Tmux
from tests.web.served import Listener

ROOT = Path(os.getcwd())


def commands(command=cli.panewatch, path="panewatch"):
    yield f"command {path}"
    for parameter in command.params:
        for flag in (*parameter.opts, *parameter.secondary_opts) if isinstance(parameter, click.Option) else ():
            yield f"flag {path} {flag}"
        if parameter.envvar:
            yield f"variable {parameter.envvar}"
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, name), f"{path} {name}")


def config_keys(kind, path=""):
    if isinstance(kind, inspect.StructType):
        for field in kind.fields:
            yield f"config {path}{field.encode_name}"
            yield from config_keys(field.type, f"{path}{field.encode_name}.")
    elif isinstance(kind, inspect.LiteralType):
        yield from (f"config {path[:-1]} = {value}" for value in kind.values)
    inner = [getattr(kind, name, None) for name in ("type", "item_type", "value_type")]
    for each in filter(None, (*inner, *getattr(kind, "types", ()))):
        yield from config_keys(each, path)


def shipped():
    """What the alert rules, the dashboards, the metrics page and the built-in screen rules name."""
    for file in ROOT.glob("alerts/rules/*.yml"):
        rules = (rule for group in yaml.safe_load(file.read_text())["groups"] for rule in group["rules"])
        yield from (f"alert {rule['alert']}" for rule in rules if "alert" in rule)
    for file in ROOT.glob("dashboards/json/*.json"):
        yield f"dashboard {json.loads(file.read_text())['uid']}"
    for name, labels in re.findall(
        r"(?m)^\| `(panewatch_\w+)` \|(.*?)\|", (ROOT / "docs/reference/metrics.md").read_text()
    ):
        yield f"documented metric {name}"
        yield from (f"documented label {name} {label}" for label in re.findall(r"`(\w+)`", labels))
    for file in ROOT.glob("exporter/panewatch/*/*/rules.toml"):
        yield from (f"pattern {file.parent.name} {name}" for name in tomllib.loads(file.read_text())["patterns"])


def routes():
    """Of the application that `serve` builds."""
    from aiohttp import web

    class Built(Exception):
        pass

    def keep(app, **options):
        found.extend(f"route {route.method} {route.resource.canonical}" for route in app.router.routes())
        raise Built

    found, real, web.AppRunner = [], web.AppRunner, keep
    try:
        with tempfile.TemporaryDirectory() as folder, contextlib.suppress(Built):
            service.serve(Settings(listen="127.0.0.1:0", state_dir=folder, tmux_socket=(f"{folder}/none",)))
    finally:
        web.AppRunner = real
        gc.unfreeze()
    # The page's own files are no interface.
    return [route for route in found if "/static/" not in route]


def keys(where, value):
    if isinstance(value, list):
        for item in value:
            yield from keys(where, item)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield f"key {where} {key}"
            yield from keys(f"{where} {key}", inner)


def served(home):
    """The metrics, labels and JSON keys that a running exporter really gives."""
    with contextlib.closing(Tmux(home / "tmux.sock")) as tmux, Simulation(tmux, home) as simulation:
        simulation.listen()
        api, limited = simulation.start_many(["api", "limited"])
        (api.cwd / "TASKS.md").write_text("- [x] one\n- [ ] two\n")
        with Supervised(home / "exporter", tmux.socket, simulation.claude_dir, "", "dry-run") as exporter:
            one_turn(api)
            until_exact(exporter, api)
            api.prompt()
            api.answer("@API → @ADMIN: look at this")
            api.prompt()
            api.call("Bash", "make", ask=True)
            limited.usage_limit()
            exporter.until_state("api", "waiting", "permission")
            exporter.until_state("limited", "error", "rate_limit")
            exporter.until_audited("api", "escalation", "admin_message")
            exporter.until(lambda scrape: scrape.value("panewatch_supervisor_escalations", reason="admin_message"))
            for sample in exporter.until(lambda scrape: scrape.select("panewatch_agent_tasks")).samples:
                if sample.name.startswith("panewatch_"):
                    yield from (f"metric {sample.name}", *(f"label {sample.name} {each}" for each in sample.labels))
                for label in sample.labels.keys() & {"state", "token_type", "flag", "job_name", "mode", "outcome"}:
                    yield f"value {sample.name} {label}={sample.labels[label]}"
            token = {"Authorization": "Bearer " + (exporter.state_dir / "token").read_text()}
            paths = ("agents", "agents/api", "agents/api/transitions", "agents/api/evidence", "agents/nobody")
            for path in (*paths, *(f"supervisor/{each}" for each in ("escalations", "scan", "audit", "patterns"))):
                yield from keys(f"/api/{path}", exporter.json(f"/api/{path}", token))
            yield from (f"key /api/health {key}" for key in exporter.json("/api/health"))
            hook = {"Authorization": "Bearer " + (exporter.state_dir / "webhook-token").read_text()}
            yield from keys("/api/alerts", json.loads(fetch(f"{exporter.url}/api/alerts", b'{"alerts":[]}', hook)[1]))
            for words in (["status"], ["explain", "api"], ["scan"], ["audit"], ["send", "api", "Hi", "--wait", "0"]):
                for line in exporter.run(*words, "--json").stdout.splitlines():
                    yield from keys(f"{words[0]} --json", json.loads(line))
            yield from keys("tasks --json", json.loads(panewatch("tasks", "--json", api.cwd / "TASKS.md").stdout))
            with Listener(f"{exporter.url}/ws") as listener:
                yield from keys("/ws snapshot", listener.next())
                tmux("set-option", "-p", "-t", api.pane.id, "@panewatch-name", "renamed")
                wanted = {"agent", "removed"}
                while wanted:
                    wanted.discard((message := listener.next())["type"])
                    yield from keys(f"/ws {message['type']}", message)


def interface():
    with tempfile.TemporaryDirectory(prefix="pw") as home:
        os.environ.update(HOME=home, TMUX_TMPDIR=home, SHELL="/bin/sh")
        variables = (f"variable {option.variable}" for option in OPTIONS.values())
        declared = {*commands(), *variables, *config_keys(inspect.type_info(Settings)), *shipped()}
        return sorted({*declared, *served(Path(home)), *routes()})


if __name__ == "__main__":
    print(*interface(), sep="\n")
