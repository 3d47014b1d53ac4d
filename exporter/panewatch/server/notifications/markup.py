"""Keeps names and text from being read as markup or as mentions, where Apprise does not see to that."""

import html
import re
from typing import Literal, NamedTuple

from panewatch.printable import cut
from panewatch.server.notifications.message import Message

# Services go by the names of Apprise's modules. These show what Apprise gives them as it is.
_LITERAL = ("custom_json", "custom_form", "custom_xml", "ntfy", "gotify", "pushover", "email", "macosx", "syslog")
# These draw Markdown although Apprise takes them for plain text.
_DRAW_MARKDOWN = ("discord", "guilded", "mattermost", "revolt")
# A Linux desktop reads a notification's body as HTML, but not its title.
_DRAW_HTML = ("dbus", "glib")
# The first character of @everyone, <@12>, <!channel> and <users/all>, and the middle of [text](address).
_ACTIVE = re.compile(r"(?<!\w)@(?=[\w*])|<(?=[@!#]|users/)|\](?=\()")
_ZERO_WIDTH_SPACE = "\u200b"
_MARKDOWN = re.compile(r"[\\`*_~\[\]<>|#]|&(?=#?\w+;)")


class Service(NamedTuple):
    module: str
    takes_markdown: bool  # Apprise would turn plain text into Markdown for it
    longest_title: int  # 0 where the title becomes the body's first line
    longest_body: int


class Fitted(NamedTuple):
    title: str
    body: str
    format: Literal["text", "markdown"]


def fitted(message: Message, service: Service) -> Fitted:
    title, text, link = message
    longest_title = service.longest_title or service.longest_body // 2
    if len(title) > longest_title:
        title, text = cut(title, longest_title), f"{title}\n{text}".strip()
    has_plain_title = service.module in _LITERAL and service.longest_title > 0
    title, text = title if has_plain_title else _inert(title, service), _inert(text, service)
    if service.module in _DRAW_HTML:
        text, link = html.escape(text, quote=False), html.escape(link, quote=False)
    if service.takes_markdown:
        # Apprise's own escaping would break the link.
        text, link = text.replace("\n", "  \n"), f"[Open panewatch]({link.replace(')', '%29')})"
    # The link must survive in a short message, such as an SMS.
    room = service.longest_body - len(link) - len(title) - 10
    text = cut(text, room) if room > 0 else ""
    return Fitted(title, f"{text}\n{link}".lstrip(), "markdown" if service.takes_markdown else "text")


def _inert(text: str, service: Service) -> str:
    if service.module not in _LITERAL:
        text = _ACTIVE.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)
    if service.takes_markdown or service.module in _DRAW_MARKDOWN:
        text = _MARKDOWN.sub(r"\\\g<0>", text)
    return text
