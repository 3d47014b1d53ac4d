"""Another machine's agent in this exporter's terms: its name, its ids, its times and the way to it."""

import shlex
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import astuple, replace

from panewatch.config.hosts import Host
from panewatch.model import Agent, Need, Place, Question, Request
from panewatch.server.hosts.jump import jump_arguments
from panewatch.server.hosts.messages import FarRecord
from panewatch.server.view import AgentView, NeedView

Record = TypeVar("Record", bound=FarRecord)


class FarAgent(NamedTuple):
    far_name: str  # what its own host calls it
    record: FarRecord  # as it is shown here; it holds private text

    @property
    def view(self) -> AgentView:
        """The part of the record that needs no token."""
        return AgentView(*astuple(self.record)[: len(AgentView.__struct_fields__)])

    @property
    def private_view(self) -> dict[str, Any]:
        return {**msgspec.to_builtins(self.view), "title": self.record.title, "cwd": self.record.cwd}

    def as_agent(self) -> Agent:
        """As much of an `Agent` as a notification is worded from. It is never put into a snapshot."""
        record, need = self.record, self.record.need_detail
        request = None
        if need and (asked := need.request):
            questions = tuple(Question(each.text) for each in asked.questions)
            request = Request(
                command=asked.command, path=asked.path, diff=asked.diff, plan=asked.plan, questions=questions
            )
        return Agent(
            name=record.name,
            kind=record.kind,
            place=Place(record.socket, record.session, record.window, record.pane),
            state=record.state,
            since=record.since,
            reason=record.reason,
            need=Need(need.id, need.kind, need.since, need.text) if need else None,
            request=request,
            need_is_seen=need is not None and need.is_seen,
            cwd=record.project,
            repository=record.repository or "",
            branch=record.branch or "",
            limit_reset=record.limit_reset,
        )


def id_here(host: str, far_id: str) -> str:
    """An id of our own has no dot, and neither has a far one, so the last dot always ends the host's name."""
    return f"{host}.{far_id}"


def host_and_far_id(shown_id: str) -> tuple[str, str]:
    host, _, far_id = shown_id.rpartition(".")
    return host, far_id


def names_here(host: str, far_names: Iterable[str]) -> list[str]:
    return [f"{host}/{name}" for name in far_names]


def shown_here(sent: Record, host: Host, name: str, clock_lag: float, *, is_current: bool, obstacle: str) -> Record:
    """`clock_lag` is how far the host's clock is behind ours. `obstacle` says why it can take no answer, if so."""

    def here(moment: float) -> float:
        return max(0.0, moment + clock_lag)

    if need := sent.need_detail:
        need = replace(
            need,
            id=id_here(host.name, need.id),
            since=here(need.since),
            agent=name,
            agents=[name],
            host=host.name,
            out_of_date=not is_current,
        )
        if obstacle and (need.reply_forms or not is_current):
            need = replace(need, reply_forms=[], cannot_answer=obstacle)
    command = shlex.join(jump_arguments(host, sent.socket, sent.pane))
    return replace(
        sent,
        name=name,
        id=sent.id and id_here(host.name, sent.id),
        alias=None,
        host=host.name,
        out_of_date=not is_current,
        since=here(sent.since),
        resting_since=sent.resting_since and here(sent.resting_since),
        need=NeedView(need.id, need.kind, need.since) if need else None,
        need_detail=need,
        jump_command=command,
        open_command=sent.open_command and command,
        shares_files_with=names_here(host.name, sent.shares_files_with),
    )
