"""Finds the folder in which a client keeps its files."""

import os.path
from collections.abc import Mapping

from panewatch.clients.client import Client
from panewatch.config.settings import Settings


def client_folder(client: Client, settings: Settings, environ: Mapping[str, str]) -> str:
    return (
        named_folder(client, settings)
        or folder_in_variable(client, environ.get(client.folder_variable or "", ""))
        or (
            os.path.join(environ.get("HOME") or os.path.expanduser("~"), client.folder_in_home)
            if client.folder_in_home
            else ""
        )
    )


def named_folder(client: Client, settings: Settings) -> str:
    """A client may have a setting of its own, such as `claude_dir`."""
    own = getattr(settings, f"{client.kind}_dir", "") if client.folder_in_home else ""
    return own or settings.client_dirs.get(client.kind, "")


def folder_in_variable(client: Client, value: str) -> str:
    return os.path.normpath(os.path.join(value, client.folder_in_variable)) if value else ""
