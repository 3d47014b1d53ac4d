"""What anyone may know of another host: the record that `/api/hosts`, the page and the commands all give."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from panewatch.config.hosts import parse_hosts
from panewatch.config.settings import Settings
from panewatch.printable import printable

HostStatus = Literal["connecting", "up", "away", "hung", "refused", "other_version", "duplicate", "not_followed"]
_SUMMARIES = {
    "connecting": "{} is not connected yet",
    "up": "{} is connected",
    "away": "{} is away",
    "hung": "{} is hung",
    "refused": "{} refuses the connection",
    "other_version": "{} runs another version",
    "duplicate": "{} is left out",
    "not_followed": "{} is not shown here",
}
_MOST_IN_FULL = 3


class HostView(Struct, frozen=True, rename="camel"):
    name: str
    status: HostStatus
    summary: str  # the name and the status in words, with no full stop
    detail: str | None  # the cause, and what to do
    is_in_doubt: bool  # it may have needs that are not known here
    address: str | None = None  # as `--host` gives it
    since: float | None = None
    version: str | None = None
    supervisor: str | None = None
    taken_at: float | None = None  # its last look at tmux that is known, by this machine's clock
    agents: int = 0

    @property
    def in_full(self) -> str:
        return f"{self.summary}. {self.detail}" if self.detail else f"{self.summary}."


def host_view(name: str, status: HostStatus, detail: str | None, **facts: Any) -> HostView:
    return HostView(name, status, _SUMMARIES[status].format(name), detail, status not in ("up", "duplicate"), **facts)


def scraped_hosts(settings: Settings) -> list[HostView]:
    """The hosts that `--scrape` names, of which only Prometheus knows."""
    detail = "--scrape brings only its metrics and alerts. To see its agents, name it with --host."
    names = (printable(given.partition("=")[0]) for given in settings.stack.scrape)
    return [host_view(name, "not_followed", detail) for name in names]


def hosts_without_exporter(settings: Settings) -> list[HostView]:
    """For a command that takes a single look, which reaches no other machine."""
    detail = "Only a running exporter follows other hosts. Start `panewatch up`."
    named = (host_view(host.name, "not_followed", detail) for host in parse_hosts(settings.host))
    return [*named, *scraped_hosts(settings)]


def host_sentences(hosts: Sequence[HostView]) -> list[str]:
    """Words the hosts that have something to tell. Of many, only the first few are given in full."""
    telling = sorted((host for host in hosts if host.is_in_doubt or host.detail), key=lambda host: not host.is_in_doubt)
    sentences = [host.in_full for host in telling[:_MOST_IN_FULL]]
    if rest := telling[_MOST_IN_FULL:]:
        sentences.append("; ".join(host.summary for host in rest) + ".")
    return sentences
