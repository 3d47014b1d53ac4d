"""Finds the folder in which a client keeps its files. One without a log source has none, unless a setting names it."""

import os.path
from collections.abc import Mapping

from panewatch.clients.log import LogSource
from panewatch.config.settings import Settings


def client_folder(kind: str, source: LogSource | None, settings: Settings, environ: Mapping[str, str]) -> str:
    if (named := named_folder(kind, source, settings)) or not source:
        return named
    if in_variable := folder_in_variable(source, environ.get(source.folder_variable or "", "")):
        return in_variable
    home = environ.get("HOME") or os.path.expanduser("~")
    return os.path.join(home, source.folder_in_home) if source.folder_in_home else ""


def named_folder(kind: str, source: LogSource | None, settings: Settings) -> str:
    """A client may have a setting of its own, such as `claude_dir`."""
    own = getattr(settings, f"{kind}_dir", "") if source and source.folder_in_home else ""
    return own or settings.client_dirs.get(kind, "")


def folder_in_variable(source: LogSource, value: str) -> str:
    return os.path.normpath(os.path.join(value, source.folder_in_variable)) if value else ""
