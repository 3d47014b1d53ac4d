"""The config file: as it is on disk, and as the running exporter has taken it."""

from collections.abc import Iterator

import msgspec

from panewatch.cli.checks import Finding
from panewatch.cli.remote import OtherVersion, Refused, Remote
from panewatch.clients.set_up import client_warnings
from panewatch.config.load import ConfigSource, Loaded
from panewatch.errors import UserError
from panewatch.server.reload.status import ReloadStatus


def check_config(source: ConfigSource, loaded: Loaded) -> Iterator[Finding]:
    yield Finding("ok", f"There is no {source.file}." if loaded.text is None else f"{source.file} is valid.")
    yield from (Finding("warn", warning) for warning in loaded.warnings)
    try:
        yield from (Finding("warn", warning) for warning in client_warnings(loaded.settings))
    except UserError:
        return  # The check of the clients names a rules file's fault.


def check_reload(remote: Remote) -> Iterator[Finding]:
    try:
        status = msgspec.convert(remote.get("/api/config"), ReloadStatus)
    except Refused as refusal:
        # An older release has no such route.
        if refusal.status == 401:
            yield Finding("note", "Without its token, nothing shows whether it has taken its config.")
        return
    except msgspec.ValidationError:
        raise OtherVersion(remote.url) from None
    if status.error:
        yield Finding("fail", status.failure_text, "The exporter takes the file as soon as it is fixed.")
    if status.need_restart:
        yield Finding("warn", status.restart_text, "Restart the exporter, or undo them.")
    if not (status.error or status.need_restart):
        yield Finding("ok", f"It follows edits of {status.file}.")
