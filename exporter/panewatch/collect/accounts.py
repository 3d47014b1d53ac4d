"""Names the account that a client's folder stands for. Who is signed in there is never read."""

import hashlib
import os.path
import re
from collections.abc import Mapping

from panewatch.clients.registry import Clients
from panewatch.collect.client_folder import client_folder
from panewatch.config.settings import Settings
from panewatch.usage_limit import DEFAULT_ACCOUNT

_PLAIN_NAME = re.compile(r"\.?([A-Za-z0-9][\w-]{0,39})", re.ASCII)


class Accounts:
    def __init__(self, clients: Clients, settings: Settings, environ: Mapping[str, str]) -> None:
        self._home = os.path.normpath(environ.get("HOME") or os.path.expanduser("~"))
        # The shell that happens to start panewatch must not change what an account is called.
        self._usual = {
            kind: client_folder(kind, each.log, settings, {"HOME": self._home}) for kind, each in clients.items()
        }

    def name(self, kind: str, folder: str) -> str:
        """`~/.claude-work` is `claude-work`. A folder elsewhere also gets a digest of its path, to tell it apart."""
        folder = os.path.normpath(folder) if folder else self._usual[kind]
        if folder == self._usual[kind]:
            return DEFAULT_ACCOUNT
        parent, last = os.path.split(folder)
        # Any other name might be an e-mail address.
        word = plain[1] if (plain := _PLAIN_NAME.fullmatch(last)) else "folder"
        if plain and parent == self._home and last.startswith(".") and word != DEFAULT_ACCOUNT:
            return word
        return f"{word}-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:6]}"
