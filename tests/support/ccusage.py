"""Runs the real ccusage, on a scratch home and with no network."""

import os
from pathlib import Path

CCUSAGE = Path(__file__).parents[2] / ".tools/ccusage/node_modules/.bin/ccusage"


def daily_command(kind="claude"):
    """Its `session` and `monthly` leave out subagents whose records are only in the parent's file. `daily` has them."""
    assert CCUSAGE.exists(), "run `make tools`"
    return [CCUSAGE, kind, "daily", "--offline", "--json", "--timezone", "UTC"]


def environment(home):
    """Both tools find the clients' folders in `home`, and nothing of the person's own."""
    folders = {"CLAUDE_CONFIG_DIR": f"{home}/.claude", "CODEX_HOME": f"{home}/.codex"}
    return {"PATH": os.environ["PATH"], "HOME": str(home), "TMUX_TMPDIR": str(home), "TZ": "UTC", **folders}
