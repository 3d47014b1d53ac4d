"""The metrics of the servers that `up` runs."""

from panewatch.server.metrics.family import Family
from panewatch.stack.addresses import Status

_Statuses = dict[str, Status]
_UNAVAILABLE = ("looking", "downloading", "missing")


def _available(statuses: _Statuses) -> dict[tuple[str, ...], Status]:
    return {(name,): status for name, status in statuses.items() if status.state not in _UNAVAILABLE}


METRICS = (
    Family[_Statuses](
        "panewatch_server_up",
        "1 while a server that `up` runs answers its health check.",
        lambda statuses: {labels: int(each.state == "running") for labels, each in _available(statuses).items()},
        ("server",),
    ),
    Family[_Statuses](
        "panewatch_server_restarts_total",
        "Times that `up` has tried a server again, after it stopped or could not start.",
        lambda statuses: {labels: each.restarts for labels, each in _available(statuses).items()},
        ("server",),
    ),
)
