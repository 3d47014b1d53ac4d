"""Writes the shell line that takes up a past conversation again."""

import os
import shlex
from collections.abc import Mapping
from functools import cache
from pathlib import PurePath

from panewatch.clients.client import Client
from panewatch.clients.registry import load_clients
from panewatch.printable import printable

_built_in_clients = cache(load_clients)


def resume_command(kind: str, session_id: str, cwd: str, folder: str, environ: Mapping[str, str]) -> str | None:
    """Returns None if the client cannot resume it, or if the line could not be shown and pasted as it is."""
    client = _built_in_clients().get(kind)
    if not client or not client.starter or not client.starter.is_session_id(session_id):
        return None
    program = shlex.join([client.starter.program, *client.starter.resume_arguments(session_id)])
    line = _folder_setting(client, folder, environ) + program
    if os.path.isabs(cwd):
        line = f"cd {shlex.quote(cwd)} && {line}"
    return line if printable(line) == line else None


def _folder_setting(client: Client, folder: str, environ: Mapping[str, str]) -> str:
    if not folder or not client.log or not client.folder_variable:
        return ""
    default = os.path.join(environ.get("HOME") or os.path.expanduser("~"), client.log.folder_in_home or "")
    if os.path.realpath(folder) == os.path.realpath(default):
        # To set the variable to the default is not the same: a client may then look elsewhere for its sign-in.
        return f"env -u {client.folder_variable} " if environ.get(client.folder_variable) else ""
    value = str(PurePath(folder).parent) if client.log.folder_in_variable else folder
    return f"{client.folder_variable}={shlex.quote(value)} "
