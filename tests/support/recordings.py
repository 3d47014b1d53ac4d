"""The built-in clients, and what has been recorded of each."""

import json
from functools import cache
from pathlib import Path

PACKAGES = Path(__file__).parents[2] / "exporter/panewatch/clients"
RECORDINGS = Path(__file__).parents[1] / "recordings"
KINDS = tuple(sorted(file.parent.name for file in PACKAGES.glob("*/rules.toml")))


@cache
def cases(kind):
    """The labels of each recorded moment, by its folder."""
    files = sorted((RECORDINGS / kind).glob("[0-9]*/*/case.json"))
    return {file.parent: json.loads(file.read_text()) for file in files}


@cache
def screens(kind):
    return {folder: (folder / "screen.txt").read_text() for folder in cases(kind)}
