"""What is known of the config file's reloads."""

from msgspec import Struct

from panewatch.server.metrics.family import Family


class ReloadStatus(Struct, frozen=True, rename="camel"):
    file: str
    succeeded_at: float  # the start counts as a success
    error: str = ""  # why the last attempt failed; it may quote the file, so it is not public
    applied: tuple[str, ...] = ()  # the keys that the last attempt changed
    need_restart: tuple[str, ...] = ()

    @property
    def failure_text(self) -> str:
        return f"The config was not reloaded, so the last good one stands. {self.error}"

    @property
    def restart_text(self) -> str:
        return f"These changes in {self.file} take effect only after a restart: {', '.join(self.need_restart)}."


METRICS: tuple[Family[ReloadStatus], ...] = (
    Family(
        "panewatch_config_last_reload_successful",
        "0 while the config file cannot be loaded, and the last good settings stand; else 1.",
        lambda status: int(not status.error),
    ),
    Family(
        "panewatch_config_last_reload_success_timestamp_seconds",
        "When the config was last loaded, at the start or after an edit.",
        lambda status: status.succeeded_at,
    ),
    Family(
        "panewatch_config_keys_awaiting_restart",
        "Keys that have changed in the config file, but take effect only after a restart.",
        lambda status: len(status.need_restart),
    ),
)
