"""The ways in which getting a server goes wrong. Each message is a clause, which `install` makes into a line."""

import threading


class InstallError(Exception):
    """The server could not be had."""


class UnreachableError(InstallError):
    """The download did not begin, so another source may be tried."""


class CancelledError(Exception):
    """The caller no longer wants the server."""


def check_cancelled(cancel: threading.Event) -> None:
    if cancel.is_set():
        raise CancelledError("the download was cancelled")
