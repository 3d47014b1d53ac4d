"""What Alertmanager posts."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from panewatch.errors import UserError
from panewatch.text.local_time import with_local_times

Status = Literal["firing", "resolved"]
Key = tuple[str, str]


class _Fields(msgspec.Struct, rename="camel"):
    status: Status
    labels: dict[str, str]
    annotations: dict[str, str] | None = None
    starts_at: str = ""
    fingerprint: str = ""


class _Body(msgspec.Struct):
    alerts: list[_Fields]


@dataclass(frozen=True)
class Alert:
    # Which alert, and which firing of it. A resolution has the key of the firing that it ends.
    key: Key
    status: Status
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    as_sent: Mapping[str, Any]
    # Set once it has been found to be about a host that this exporter follows.
    host: str = ""
    shown_agent: str = ""

    @property
    def name(self) -> str:
        return self.labels.get("alertname", "")

    @property
    def agent(self) -> str:
        return self.shown_agent or self.labels.get("agent", "")

    @property
    def summary(self) -> str:
        """Returns what has happened, with no full stop."""
        named = f"{self.name} {self.agent}".strip()
        return (self.annotations.get("summary") or named or "An alert").removesuffix(".")

    @property
    def description(self) -> str:
        return with_local_times(self.annotations.get("description", ""))

    @property
    def json(self) -> str:
        return json.dumps(self.as_sent, ensure_ascii=False)


def parse_alerts(body: bytes) -> list[Alert]:
    try:
        sent = msgspec.json.decode(body)
        checked = msgspec.convert(sent, _Body)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)[:200]
        remedy = "Send JSON with a list `alerts`, each with a `status` and `labels`."
        raise UserError(f"This is not an Alertmanager webhook: {cause}. {remedy}") from None
    return [_alert(fields, as_sent) for fields, as_sent in zip(checked.alerts, sent["alerts"], strict=True)]


def _alert(fields: _Fields, as_sent: Mapping[str, Any]) -> Alert:
    fingerprint = fields.fingerprint or json.dumps(fields.labels, sort_keys=True)
    # A restart of Prometheus gives an alert a new `startsAt`, but these labels stay for as long as its cause does.
    start = next(filter(None, map(fields.labels.get, ("since", "burst", "until"))), fields.starts_at)
    return Alert((fingerprint, start), fields.status, fields.labels, fields.annotations or {}, as_sent)
