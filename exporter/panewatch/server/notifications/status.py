"""How the person would be reached: the body of `GET /api/notifications`. It holds no channel's URL."""

from collections.abc import Sequence

from msgspec import Struct

from panewatch.config.settings import Settings


class ChannelStatus(Struct, frozen=True):
    name: str
    sent: int = 0
    failures: int = 0
    pending: int = 0
    failure: str | None = None  # why the last attempt failed


class NotificationStatus(Struct, frozen=True, kw_only=True, rename="camel"):
    channels: tuple[ChannelStatus, ...]
    terminal: bool
    notify_after: float
    kinds: tuple[str, ...]
    quiet_hours: str
    private_text: bool
    page_url: str
    supervisor: str
    # Only a running exporter knows these.
    attached_terminals: int | None = None
    is_quiet: bool = False
    has_heard_alertmanager: bool = False
    store_up: bool = True


def configured_status(settings: Settings, channels: Sequence[ChannelStatus]) -> NotificationStatus:
    config = settings.notifications
    return NotificationStatus(
        channels=tuple(channels),
        terminal=bool(config.terminal),
        notify_after=settings.notify_after,
        kinds=config.kinds,
        quiet_hours=config.quiet_hours,
        private_text=config.private_text,
        page_url=settings.page_url,
        supervisor=settings.supervisor,
    )
