"""Finds the built-in clients, and lays the user's rules files over them or beside them."""

import copy
import importlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import msgspec

from panewatch.clients.answering import Answerer
from panewatch.clients.client import Client
from panewatch.clients.keyboard import Keyboard
from panewatch.clients.rules import Rules, RulesText
from panewatch.clients.rules_folder import rules_files
from panewatch.config.load import did_you_mean, explain_invalid, read_toml
from panewatch.errors import UserError

Clients = Mapping[str, Client]


def load_clients(rules_dir: str | Path | None = None, warn: Callable[[str], None] = lambda _: None) -> Clients:
    """By kind. `warn` is told of each file in `rules_dir` that looks meant as rules, but has no effect."""
    clients: dict[str, Client] = {}
    for file in sorted(Path(__file__).parent.glob("*/rules.toml")):
        kind = file.parent.name
        clients[kind] = importlib.import_module(f"panewatch.clients.{kind}.client").CLIENT(kind, Rules())
        clients[kind].rules.overlay(_read(file), str(file))
    for kind, file in rules_files(Path(rules_dir), warn) if rules_dir else ():
        try:
            _overlay(clients, kind, file, warn)
        except UserError as error:
            # Earlier releases passed over `.TOML`, so a fault in such a file must not stop one from starting.
            if file.suffix == ".toml":
                raise
            warn(f"{error} Until then, the file is not used.")
            continue
        for name in clients[kind].rules.process:
            owner = next(other for other, client in clients.items() if other == kind or name in client.rules.process)
            if owner != kind:
                warn(f"{file}: the process `{name}` is taken for {owner}. To change that client, use {owner}.toml.")
    return clients


def _overlay(clients: dict[str, Client], kind: str, file: Path, warn: Callable[[str], None]) -> None:
    """Changes nothing if the file has a fault."""
    client = clients.get(kind) or Client(kind, Rules())
    rules, text = copy.copy(client.rules), _read(file)
    # A file that added a client before it was built in could name any pattern, and only `moving` had an effect.
    if rules.patterns and text.process and text.rules and (unknown := text.patterns.keys() - rules.patterns.keys()):
        warn(f"{file}: {kind} is built in and has no pattern `{min(unknown)}`, so only `moving` is used. Remove it.")
        kept = text.patterns.keys() & rules.patterns.keys() & {"moving"}
        text = msgspec.structs.replace(text, patterns={name: text.patterns[name] for name in kept})
    rules.overlay(text, str(file))
    if not rules.process:
        problem = f"{file} names no process, and `{kind}` is not a known client. {did_you_mean(kind, clients)}".strip()
        raise UserError(f'{problem} For a new one, add a first line such as: process = ["{kind}"]')
    clients[kind] = type(client)(kind, rules)


def _read(file: Path) -> RulesText:
    try:
        return msgspec.convert(read_toml(file), RulesText)
    except msgspec.ValidationError as error:
        raise explain_invalid(error, str(file), RulesText.__struct_fields__) from None


@cache
def settings_names() -> frozenset[str]:
    """The names of the hidden files and folders in which the built-in clients keep their settings."""
    return frozenset(name for kind, client in load_clients().items() for name in (f".{kind}", *client.other_settings))


@cache
def keyboard_for(kind: str) -> Keyboard | None:
    """No rules file can give a client a keyboard, so only the built-in ones are asked."""
    client = load_clients().get(kind)
    return client.keyboard if client else None


@cache
def answerer_for(kind: str) -> Answerer | None:
    client = load_clients().get(kind)
    return client.answerer if client else None
