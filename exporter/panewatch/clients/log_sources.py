"""Finds the built-in clients' log sources, without the cost of loading all that reads their screens."""

import importlib
from pathlib import Path

from panewatch.clients.log import LogSource


def load_log_sources() -> dict[str, LogSource]:
    """By the client's kind."""
    kinds = sorted(file.parent.name for file in Path(__file__).parent.glob("*/log.py"))
    return {kind: importlib.import_module(f"panewatch.clients.{kind}.log").LOG() for kind in kinds}
