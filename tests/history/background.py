"""A real exporter that indexes a scratch client folder, and what the tests write there."""

import sys
import time
import uuid

import psutil

from panewatch.server.history.child import WORKER
from panewatch.server.web.tokens import admin_token
from tests.support import claude_records as records
from tests.support.exporter import Exporter

COST = "panewatch_usage_today_cost_dollars"
# An output token of this model costs a dollar, and nothing else costs anything.
PRICES = "[prices.made-up]\ninput = 0\noutput = 1e6\n"


def hurried(**seconds):
    """The command for an exporter in which these waits of `updater` or `child` are changed."""
    lines = ["import select, time", "from panewatch.server.history import child, updater"]
    for name, value in {"FIRST_UPDATE_SECONDS": 0, **seconds}.items():
        module = "child" if name == "STALL_SECONDS" else "updater"
        lines += [f"assert {module}.{name}", f"{module}.{name} = {value}"]
    # As in `support.faketime`.
    lines += ["time.sleep = lambda seconds: select.select([], [], [], seconds)"]
    return [sys.executable, "-c", "; ".join([*lines, "from panewatch.cli import main", "main()"])]


def zone_at_noon():
    """A value of TZ in which it is now between noon and one, so that no test meets midnight."""
    return f"NOON{time.gmtime().tm_hour - 12:+d}"


def configure(home, text=""):
    (home / "config.new").write_text(f"{text}\n{PRICES}")
    (home / "config.new").replace(home / "config.toml")


def indexing_exporter(home, *flags, config="", env=None, command=None):
    """Not yet started."""
    configure(home, config)
    (home / "claude").mkdir(exist_ok=True)
    flags = ("--config", home / "config.toml", *flags)
    env = {"TZ": zone_at_noon(), **(env or {})}
    return Exporter(home, home / "tmux.sock", home / "claude", *flags, env=env, command=command or hurried())


def spend(home, dollars, at=None, model="made-up"):
    """Writes a conversation that ran in no pane, and returns its transcript."""
    session = str(uuid.uuid4())
    file = home / "claude/projects/shop" / f"{session}.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    common = {"at": at, "sessionId": session, "cwd": str(home)}
    lines = [records.prompt(**common), records.answer("Done.", output=dollars, model=model, **common)]
    file.write_text(records.as_lines(lines))
    return file


def token_of(exporter):
    return {"Authorization": f"Bearer {admin_token(exporter.state_dir)}"}


def workers_of(exporter):
    def is_worker(process):
        try:
            return WORKER in process.cmdline()
        except psutil.Error:
            return False

    return [each for each in psutil.Process(exporter.process.pid).children() if is_worker(each)]
