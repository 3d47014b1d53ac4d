"""Finds what in the settings for clients would otherwise be ignored in silence."""

from panewatch.clients.registry import load_clients
from panewatch.config.load import did_you_mean
from panewatch.config.settings import Settings


def client_warnings(settings: Settings) -> list[str]:
    """Of the rules folder's files, and the keys of `[client_dirs]`."""
    warnings: list[str] = []
    clients = load_clients(settings.rules_dir, warnings.append)
    for kind in sorted(settings.client_dirs.keys() - clients.keys()):
        remedy = did_you_mean(kind, clients) or f"Use one of: {', '.join(clients)}."
        warnings.append(f"`client_dirs.{kind}` has no effect, since no client is of that kind. {remedy}")
    return warnings
