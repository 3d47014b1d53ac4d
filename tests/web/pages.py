"""What the tests of the page share: made-up needs, a stand-in for the supervisor, and ways to open the page."""

import asyncio
import json
import threading

import pytest
from aiohttp import web
from playwright.sync_api import expect

from panewatch.model import Need, Option, Question, Request
from tests.web.browser import BROWSERS, launched, strict_page
from tests.web.served import agent

PHONE = {"width": 390, "height": 800}
OPTIONS = (Option("Yes", "once"), Option("Yes, and never ask again", "widens"), Option("No", "refuse"))


@pytest.fixture(scope="module")
def chromium():
    with launched("chromium") as browser:
        yield browser


@pytest.fixture(scope="module", params=BROWSERS)
def each_browser(request):
    with launched(request.param) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A module chooses its `browser`: `chromium` or `each_browser`."""
    with strict_page(browser) as page:
        yield page


@pytest.fixture
def site(serve):
    return Site(serve)


class Site:
    """The real server, but with routes in the supervisor's place that note what they are sent and type nothing."""

    def __init__(self, serve, **settings):
        self.mode, self.suspended, self.escalations = "manual", False, []
        self.sent = []  # each answer's need or agent, and its body
        self.outcome = (200, {"outcome": "answered", "message": "The client took it."})
        self.may_respond = threading.Event()
        self.may_respond.set()
        self.served = serve(
            web.get("/api/supervisor/escalations", self._status),
            web.post("/api/supervisor/clear", self._clear),
            web.post("/api/needs/{target}/answer", self._answer),
            web.post("/api/agents/{target}/reply", self._answer),
            **settings,
        )
        self.url, self.publish = self.served.url, self.served.publish

    def open(self, page, query="", signed_in=True):
        page.goto(f"{self.url}/{query}{self.sign_in_fragment() if signed_in else ''}")
        expect(page.locator("#link")).to_have_text("Live")

    def sign_in_fragment(self):
        return "#signin=" + self.served.request("/api/sign-in-links", self.served.bearer, "POST").json["code"]

    def record(self, name):
        return self.served.hub.snapshot.find(name)

    async def _status(self, request):
        status = {"mode": self.mode, "suspended": self.suspended, "escalations": self.escalations}
        return web.json_response({**status, "command": "panewatch scan --url URL --clear"})

    async def _clear(self, request):
        ids = (await request.json())["ids"]
        self.escalations = [each for each in self.escalations if each["id"] not in ids]
        return web.json_response({})

    async def _answer(self, request):
        self.sent.append((request.match_info["target"], await request.json()))
        await asyncio.to_thread(self.may_respond.wait, 40)
        status, body = self.outcome
        return web.json_response(body, status=status)


def needing(name, state, reason, kind, text="", *, need_id=None, since=1_700_000_000.0, **fields):
    need = Need(need_id or f"{name}-need", kind, since, text)
    return agent(name, state, reason, since=since, need=need, **{"pid": 1, **fields})


def at_dialog(name, kind, request, **fields):
    return needing(name, "waiting", kind, kind, request=request, **fields)


def asking_to_run(name, command="make db-reset ENV=staging", **fields):
    return at_dialog(name, "permission", Request(tool="Bash", command=command, options=OPTIONS), **fields)


def asking(name, *questions):
    return at_dialog(name, "question", Request(questions=questions))


def question(text, *labels, takes_several=False):
    return Question(text, "", tuple(Option(label, description=f"About {label}") for label in labels), takes_several)


def finished(name, answer="All done.", **fields):
    return needing(name, "complete", None, "review", answer, last_answer=answer, **fields)


def row(page, name):
    return page.locator(f".agent[data-name={json.dumps(name, ensure_ascii=False)}]")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def names_in(page, group):
    return page.locator(f"[data-group={group}] .name")


def stop_the_clock(page):
    """From now on the page's time passes only by `page.clock.run_for`. Its clock must have been installed."""
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)


def escalation(number, reason, *agents, can_clear=True):
    texts = {"summary": f"Summary of {reason}.", "text": f"Text <b>{number}</b>"}
    return {"id": number, "reason": reason, "agents": agents, "since": 1.0, "canClear": can_clear, **texts}


def copied_by(page, control):
    control.click()
    expect(control).to_contain_class("copied")
    page.locator("#filter").press("ControlOrMeta+v")
    return page.locator("#filter").input_value()
