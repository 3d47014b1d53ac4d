"""Finds the built-in clients, and lays the user's rules files over them or beside them."""

import importlib
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec

from panewatch.clients.answering import Answerer
from panewatch.clients.client import Client
from panewatch.clients.keyboard import Keyboard
from panewatch.clients.rules import Rules, RulesText
from panewatch.config.load import explain_invalid, read_toml
from panewatch.errors import UserError

Clients = Mapping[str, Client]


def load_clients(rules_dir: str | Path | None = None) -> Clients:
    """By kind."""
    clients: dict[str, Client] = {}
    for file in sorted(Path(__file__).parent.glob("*/rules.toml")):
        kind = file.parent.name
        clients[kind] = importlib.import_module(f"panewatch.clients.{kind}").CLIENT(kind, Rules())
        clients[kind].rules.overlay(_read(file), str(file))
    for file in sorted(Path(rules_dir).glob("[!.]*.toml")) if rules_dir else ():
        kind = file.stem.lower()
        if not re.fullmatch(r"[a-z0-9_-]+", kind):
            raise UserError(f"{file}: its name is the client's kind. Use only letters, digits, `-` and `_`.")
        client = clients.setdefault(kind, Client(kind, Rules()))
        client.rules.overlay(_read(file), str(file))
        if not client.rules.process:
            raise UserError(f'{file} names no process. Add a first line such as: process = ["{kind}"]')
    return clients


def _read(file: Path) -> RulesText:
    try:
        return msgspec.convert(read_toml(file), RulesText)
    except msgspec.ValidationError as error:
        raise explain_invalid(error, str(file), RulesText.__struct_fields__) from None


@cache
def keyboard_for(kind: str) -> Keyboard | None:
    """No rules file can give a client a keyboard, so only the built-in ones are asked."""
    client = load_clients().get(kind)
    return client.keyboard if client else None


@cache
def answerer_for(kind: str) -> Answerer | None:
    client = load_clients().get(kind)
    return client.answerer if client else None
