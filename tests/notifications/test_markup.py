"""What Apprise's own plugins post, with each service's address pointed at a listener on loopback."""

import html
import json
import re

import pytest
from markdown_it import MarkdownIt

from panewatch.errors import UserError
from panewatch.server.notifications.apprise_worker import load, send
from panewatch.server.notifications.markup import Service, fitted
from panewatch.server.notifications.message import Message
from panewatch.server.notifications.sender import Delivery
from tests.notifications.listener import SECRET, Listener

HOSTILE = "<!channel> @everyone <@12> <b>a_b_</b> *x* [x](http://e.example) `y` &amp; $(id)"
LINK = "http://my-desk.example:3848/?need=ab12"
SLACK = "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ"
DISCORD = f"discord://{'1' * 24}/{'t' * 64}"


def posted(url, address_attribute=None):
    with Listener() as listener:
        plugin = load(url.format(listener.address))
        if address_attribute:
            assert getattr(plugin, address_attribute).startswith("https://")
            setattr(plugin, address_attribute, f"http://{listener.address}/")
        send(plugin, Delivery(Message(HOSTILE, HOSTILE, LINK)))
        (body,) = listener.taken
        return body


def visible(text):
    return text.replace("\u200b", "")


@pytest.mark.parametrize("url", ["json://{}", "ntfy://{}/topic?mode=private"])
def test_a_plain_service_gets_the_text_as_it_is(url):
    body = posted(url)
    assert (body["title"], body["message"]) == (HOSTILE, f"{HOSTILE}\n{LINK}")


def test_slack():
    body = posted(SLACK, "webhook_url")
    (attachment,) = body["attachments"]
    assert not body["mrkdwn"] and not re.search("<|@everyone", attachment["title"] + attachment["text"])
    assert visible(html.unescape(attachment["text"])) == f"{HOSTILE}\n{LINK}"


def test_telegram():
    body = posted("tgram://123456789:abcdefg_hijklmnop/12345", "notify_url")
    assert body["parse_mode"] == "HTML" and re.findall("<.*?>", body["text"]) == ["<b>", "</b>"]
    assert visible(html.unescape(body["text"])).splitlines()[1:] == [HOSTILE, LINK]


@pytest.mark.parametrize(
    ("url", "attribute", "field", "links"),
    [
        (DISCORD, "notify_url", lambda body: body["content"], 0),
        (f"{DISCORD}?format=markdown", "notify_url", lambda body: body["embeds"][0]["description"], 1),
        ("mmost://{}/3ccdd113474722377935511fc85d3dd4", None, lambda body: body["text"], 0),
        ("rocket://web/token@{}", None, lambda body: body["text"].removeprefix("# "), 1),
    ],
    ids=["discord", "discord-markdown", "mattermost", "rocketchat"],
)
def test_a_service_that_draws_markdown(url, attribute, field, links):
    body = posted(url, attribute)
    assert not re.search("@everyone|<@12", json.dumps(body, ensure_ascii=False))
    drawn = MarkdownIt().render(field(body))
    assert re.findall(r"<(?!/|p>|br)[^>]*>", drawn) == [f'<a href="{LINK}">'] * links
    assert HOSTILE in visible(html.unescape(drawn)) and LINK in drawn


def test_a_linux_desktop_gets_no_html():
    body = fitted(Message("t", HOSTILE, LINK), Service("dbus", False, 250, 32768)).body
    assert "<" not in body and visible(html.unescape(body)) == f"{HOSTILE}\n{LINK}"


def test_the_link_survives_in_a_short_message():
    title, body, _ = fitted(Message("name " * 60, "long " * 200, LINK), Service("twilio", False, 0, 160))
    assert body.endswith(LINK) and len(f"{title}\r\n{body}") <= 160


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (SECRET, "does not begin with a service's name"),
        (f"{SECRET}://x", "knows no service by the name"),
        (f"https://127.0.0.1/{SECRET}", "for a webhook of your own, use json://"),
        (f"tgram://{SECRET}", "a part that tgram:// needs"),
        ("", "does not begin with a service's name"),
    ],
)
def test_a_bad_url_is_explained_and_not_quoted(url, cause):
    with pytest.raises(UserError, match=cause) as refusal:
        load(url)
    assert SECRET not in str(refusal.value)
