"""How the person would be reached, and whether they could answer from there."""

import asyncio
from collections.abc import Iterator

import msgspec

from panewatch.cli.checks import Finding
from panewatch.cli.remote import NoExporter, Refused, Remote
from panewatch.config.notifications import Notifications
from panewatch.model import TYPING_MODES
from panewatch.server.notifications.sender import checked_channels
from panewatch.server.notifications.status import ChannelStatus, NotificationStatus, configured_status
from panewatch.server.web.loopback import is_loopback_url

_ADD_CHANNEL = 'For your phone, put notify = "ntfy://ntfy.sh/YOUR-TOPIC" in the config file. See docs/notifications.md.'


def check_notifications(remote: Remote) -> Iterator[Finding]:
    """A running exporter is asked, since its flags may differ from the config file."""
    settings = remote.settings
    try:
        status = msgspec.convert(remote.get("/api/notifications"), NotificationStatus)
    except NoExporter:
        if remote.is_named:
            yield Finding("warn", "With no answer from the exporter, nothing shows that you would be told of a need.")
            return
        names = [channel.name for channel in asyncio.run(checked_channels(settings.notify))]
        status = configured_status(settings, [ChannelStatus(name) for name in names])
        yield Finding("note", "No exporter runs, so nothing is sent now. What follows is from your settings.")
    except (Refused, msgspec.ValidationError) as error:
        if isinstance(error, Refused) and error.status != 404:
            raise
        yield Finding("warn", "The exporter is another version, which sends no notifications.", "Restart it.")
        return
    else:
        if remote.is_local and len(set(settings.notify)) > len(status.channels):
            yield Finding("warn", "Your settings name a channel that the running exporter lacks.", "Restart it.")
    yield from map(_check_channel, status.channels)
    yield from _check_terminal(status)
    if status.channels or status.terminal:
        yield from _check_choices(status)
    if status.channels:
        yield _check_link(status.page_url)
    yield _check_answering(status.supervisor)


def _check_channel(channel: ChannelStatus) -> Finding:
    if channel.failure:
        counts = f"Failed attempts: {channel.failures}. Waiting to be sent: {channel.pending}."
        remedy = "Check its URL and the network, then run `panewatch notify --test`."
        return Finding("warn", f"The channel {channel.name} is failing: {channel.failure}. {counts}", remedy)
    if not channel.sent:
        return Finding("ok", f"You are told through {channel.name}.", "`panewatch notify --test` tries it.")
    return Finding(
        "ok", f"You are told through {channel.name}. Sent: {channel.sent}. Failed attempts: {channel.failures}."
    )


def _check_terminal(status: NotificationStatus) -> Iterator[Finding]:
    if status.terminal and status.attached_terminals == 0 and not status.channels:
        text = "You would not be told of a need: the bell and tmux's message are on, but no terminal is attached."
        yield Finding("warn", text, _ADD_CHANNEL)
    elif status.terminal:
        yield Finding("ok", "You are told by the bell and a tmux message, in each attached terminal.")
        if not status.channels:
            yield Finding("note", "Nothing reaches you away from your terminal.", _ADD_CHANNEL)
    elif status.has_heard_alertmanager and not status.channels:
        yield Finding("note", "You are told only by Alertmanager, whose alerts reach this exporter.", _ADD_CHANNEL)
    elif not status.channels:
        text = "You would not be told of a need: no channel is set, the bell is off, and no alert has been received."
        yield Finding("warn", text, f"`panewatch up` rings the bell. {_ADD_CHANNEL}")


def _check_choices(status: NotificationStatus) -> Iterator[Finding]:
    if not set(status.kinds) - {"review"}:
        text = "You would not be told of a dialog: `notifications.kinds` leaves them all out."
        yield Finding("warn", text, "Name the kinds that you want, or remove that line.")
    elif left_out := [kind for kind in Notifications().kinds if kind not in status.kinds]:
        yield Finding("note", f"You are not told of these kinds of need: {', '.join(left_out)}.")
    private = "with" if status.private_text else "without"
    yield Finding(
        "ok", f"You are notified once a need has gone unseen for {status.notify_after:g} s, {private} private text."
    )
    if status.quiet_hours:
        now = ", and it is quiet now" if status.is_quiet else ""
        yield Finding("note", f"Quiet hours are {status.quiet_hours}{now}. What is still open is sent when they end.")
    if not status.store_up:
        text = "What was sent cannot be stored, so a restart would repeat it."
        yield Finding("warn", text, "See the exporter's log, and check that the disk has room.")


def _check_link(page_url: str) -> Finding:
    if is_loopback_url(page_url):
        text = f"Links lead to {page_url}, which a phone cannot open."
        return Finding(
            "note", text, "Give --public-url the page's address on your private network. See docs/access.md."
        )
    return Finding("ok", f"Links lead to {page_url}.", "`panewatch open --phone` shows whether your phone can open it.")


def _check_answering(supervisor: str) -> Finding:
    if supervisor in TYPING_MODES:
        return Finding("ok", "Answering is on: you can answer from the page, or with `panewatch answer`.")
    return Finding("note", "Answering is off, so you must go to the pane.", "Turn it on with --supervisor manual.")
