"""The child process that sends one message through Apprise. Nothing else imports Apprise.

A process can be killed when it hangs, and what its libraries log, which may quote the URL, goes nowhere.
It reads a line with the URL and answers with an `Outcome`; then it reads a `Delivery`, and answers again.
"""

import contextlib
import logging
import os
import re
import signal
import sqlite3
import sys
import time
from pathlib import Path

import apprise
import msgspec
from apprise.plugins import N_MGR

from panewatch.errors import UserError
from panewatch.server.notifications.markup import Service, fitted
from panewatch.server.notifications.sender import DEADLINE_SECONDS, Delivery, Outcome
from panewatch.storage.notifications import save_sent

# Only these fixed phrases and a status code leave the process, since Apprise's own words may hold a secret.
_CAUSES = (
    (r"timed out|timeout", "it did not answer in time"),
    (r"connection refused", "the connection was refused"),
    (r"nameresolution|name or service|name resolution|nodename", "its host name was not found"),
    (r"sslerror|certificate", "TLS failed, or its certificate is not trusted"),
    (r"connection error|unreachable|no route", "the connection failed"),
)


class _Complaints(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        # At the debug level only an exception's text says what went wrong: the rest is payloads and options.
        if record.levelno >= logging.WARNING or "Exception" in str(record.msg):
            self._lines.append(record.getMessage())

    def cause(self) -> str:
        text = "\n".join(self._lines)
        if status := re.search(r"\berror=([1-5]\d\d)", text):
            return f"it answered with status {status[1]}"
        return next((cause for sign, cause in _CAUSES if re.search(sign, text, re.I)), "it did not take the message")


def load(url: str) -> apprise.NotifyBase:
    asset = apprise.AppriseAsset(app_id="panewatch", app_desc="panewatch", image_url_mask="", image_url_logo="")
    if plugin := apprise.Apprise.instantiate(url, asset=asset):
        return plugin
    scheme, separator, _ = url.strip().lower().partition("://")
    if not separator:
        raise UserError("it does not begin with a service's name and ://")
    if scheme in ("http", "https"):
        raise UserError(f"Apprise knows no service at that {scheme}:// address; for a webhook of your own, use json://")
    if scheme not in N_MGR:
        raise UserError("Apprise knows no service by the name before ://")
    if not N_MGR[scheme].enabled:
        raise UserError(f"{scheme}:// needs a package or a program that is not installed")
    raise UserError(f"a part that {scheme}:// needs is missing or malformed")


def _module_of(plugin: apprise.NotifyBase) -> str:
    return type(plugin).__module__.removeprefix("apprise.plugins.").partition(".")[0]


def send(plugin: apprise.NotifyBase, delivery: Delivery) -> Outcome:
    complaints = _Complaints()
    logging.getLogger("apprise").addHandler(complaints)
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    takes_markdown = plugin.resolve_format(apprise.NotifyFormat.TEXT) == apprise.NotifyFormat.MARKDOWN
    service = Service(_module_of(plugin), takes_markdown, plugin.title_maxlen, plugin.body_maxlen)
    title, body, body_format = fitted(delivery.message, service)
    if not apprise.Apprise(plugin).notify(body, title, body_format=body_format):
        return Outcome(failure=complaints.cause())
    if receipt := delivery.receipt:
        # The exporter writes this too, unless it has been killed since it handed the message over.
        with contextlib.suppress(sqlite3.Error, OSError, UserError):
            save_sent(Path(receipt.file), receipt.channel, receipt.keys, time.time())
    return Outcome()


def main() -> None:
    # It must end even if the exporter is no longer there to kill it.
    signal.alarm(int(2 * DEADLINE_SECONDS))
    # A plugin that prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)

    def answer(outcome: Outcome) -> None:
        answers.write(msgspec.json.encode(outcome) + b"\n")

    try:
        plugin = load(os.fsdecode(msgspec.json.decode(sys.stdin.buffer.readline(), type=bytes)))
    except UserError as error:
        answer(Outcome(failure=str(error)))
        return
    answer(Outcome(service=_module_of(plugin).removeprefix("custom_")))
    if line := sys.stdin.buffer.readline():
        answer(send(plugin, msgspec.json.decode(line, type=Delivery)))


if __name__ == "__main__":
    main()
