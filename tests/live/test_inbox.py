"""Answers real clients from the page, on a phone's screen, in Chromium and in Firefox."""

import contextlib
import re
import tempfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.heavy_use.scenarios.limits import subscribe
from tests.live import dialogs
from tests.live.dialogs import DATABASE, EXTRAS, PATIENCE, TOOLS, mode_of, prompts_received, result_of
from tests.notifications.listener import Listener
from tests.rig.codex import CodexRig
from tests.rig.common_scenarios import MCP_SERVER
from tests.rig.gemini import GeminiRig
from tests.rig.mock_api import reply, text
from tests.rig.scenarios import bash
from tests.support.exporter import Exporter, panewatch
from tests.support.waiting import until
from tests.web.browser import BROWSERS, launched, strict_page

MARKUP = "<img src=x onerror=document.title=1><marquee>hi</marquee>"
# Holds each answer back on its way, as a slow network would.
_DELAY_ANSWERS = """() => {
    const send = window.fetch;
    const gate = new Promise((open) => (window.letAnswersGo = () => { window.fetch = send; open(); }));
    window.fetch = async (address, options) => {
        if (String(address).endsWith("/answer")) { window.isAnswerHeld = true; await gate; }
        return send(address, options);
    };
}"""
_COUNT_ANSWERS = """() => {
    const send = window.fetch;
    window.answersSent = 0;
    window.fetch = (address, options) => {
        window.answersSent += String(address).endsWith("/answer");
        return send(address, options);
    };
}"""


class Phone:
    """A signed-in page."""

    def __init__(self, page, exporter):
        self.page, self.exporter = page, exporter
        printed = panewatch("open", "--phone", "--url", exporter.url, "--state-dir", exporter.state_dir)
        page.goto(re.search(r"http\S+#signin=\S+", printed.stdout)[0])
        expect(page.get_by_role("button", name="Devices")).to_be_visible()

    def card(self, kind, showing):
        card = self.page.locator(f".need[data-kind={kind}]", has_text=showing)
        expect(card).to_be_visible()
        return card

    def press(self, card, name):
        """Presses the button that sends the answer, and waits for word that the client has it."""
        need = card.get_attribute("data-need")
        self.page.evaluate(_COUNT_ANSWERS)

        def tap():
            card.get_by_role("button", name=name).click()
            return self.page.evaluate("answersSent")

        with self.page.expect_response(f"**/api/needs/{need}/answer") as answered:
            # The page ignores a tap if the card has just moved under it, and a person then taps again.
            until(tap, "the page to take a tap")
        assert answered.value.status == 200, answered.value.text()
        expect(self.page.locator(".receipt[data-tone=done]")).to_contain_text("Answered")
        expect(self.page.locator(f".need[data-need='{need}']")).to_have_count(0)

    def write(self, card, label, words):
        card.get_by_role("textbox", name=label).fill(words)
        self.press(card, "Send")


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with launched(request.param) as browser:
        yield browser


@contextlib.contextmanager
def watching(browser, rig, folder, *flags):
    homes = {"HOME": str(folder), "CODEX_HOME": str(rig.home / ".codex"), "GEMINI_CLI_HOME": str(rig.home)}
    flags = ("--supervisor", "manual", *flags)
    with (
        Exporter(folder / "exporter", rig.socket, rig.home / ".claude", *flags, env=homes) as exporter,
        strict_page(browser, viewport={"width": 390, "height": 844}) as page,
    ):
        yield Phone(page, exporter)
    assert "Traceback" not in exporter.log.read_text()


@pytest.fixture(scope="module")
def listener():
    with Listener() as listener:
        yield listener


@pytest.fixture(scope="module")
def rig(browser):
    with (
        tempfile.TemporaryDirectory(prefix="pw", ignore_cleanup_errors=True) as scratch,
        dialogs.rig_for(Path(scratch)) as rig,
    ):
        yield rig


@pytest.fixture(scope="module")
def phone(browser, rig, listener):
    with watching(browser, rig, Path(rig.socket).parent, "--notify", listener.json_url, "--notify-after", "1") as phone:
        yield phone


@pytest.fixture
def start(rig, phone):
    """Starts a client in a pane that is closed after the test."""
    with contextlib.ExitStack() as cleanup:

        def start(*arguments, **options):
            agent = rig.start(*arguments, **options)
            cleanup.callback(rig.tmux, "kill-pane", "-t", agent.pane)
            return agent

        rig.api.clear()
        phone.page.goto(phone.exporter.url)
        yield start


def rest(agent):
    agent.expect(r"(?m)^ +(?:[⏸⏵]|\? for shortcuts)(?!.*esc to interrupt)", PATIENCE)


def test_a_notification_leads_to_the_command_and_a_stale_answer_is_refused(start, phone, listener, rig):
    agent, page, made = start("--name", MARKUP), phone.page, rig.project / "made.txt"
    command = f"echo '{MARKUP}' >> made.txt"
    call = dialogs.ask_to_run(agent, command, "Reset \x1b[31mthe\u202e database")
    need = phone.card("permission", "made.txt").get_attribute("data-need")
    listener.until_told(need)
    assert "made.txt" not in listener.text

    page.goto(re.search(rf"http\S+{need}", listener.text)[0])
    card = phone.card("permission", "made.txt")
    expect(card.locator(".asked-command")).to_have_text(command)
    expect(page.locator(".agent .name")).to_contain_text("<img src=x")
    assert not re.search("[\x1b\u202e]", page.locator("body").text_content())
    expect(page.locator("img[src=x], marquee")).to_have_count(0)
    phone.press(card, "Yes, once")
    result_of(agent, call)
    assert made.read_text() == f"{MARKUP}\n"
    assert mode_of(agent) == "manual"

    # While the yes is on its way, the person at the terminal allows this one, and its twin opens.
    rest(agent)
    first = dialogs.ask_to_run(agent, "echo twin >> made.txt")
    rig.api.push(reply(bash("echo twin >> made.txt")))
    card = phone.card("permission", "echo twin")
    need = card.get_attribute("data-need")
    page.evaluate(_DELAY_ANSWERS)
    card.get_by_role("button", name="Yes, once").click()
    until(lambda: page.evaluate("window.isAnswerHeld"), "the answer to leave the page")
    agent.keys("1")
    result_of(agent, first)
    expect(card).not_to_have_attribute("data-need", need)
    page.evaluate("letAnswersGo()")
    expect(page.locator(".receipt[data-tone=refused]")).to_contain_text("Nothing was typed")
    page.get_by_role("button", name="Close").click()
    phone.press(card, re.compile("^No$"))
    assert made.read_text() == f"{MARKUP}\ntwin\n"


def test_an_edit_questions_and_a_reply(start, phone, rig):
    agent = start()
    call = dialogs.ask_to_edit(agent, "src/users.py", "USERS = {}", "USERS = []")
    card = phone.card("permission", "users.py")
    expect(card.locator(".added")).to_contain_text("USERS = []")
    card.get_by_role("button", name="No, and say why").click()
    phone.write(card, "What it should do instead", "Keep the dict")
    assert "Keep the dict" in result_of(agent, call)
    assert "USERS = {}" in (rig.project / "src/users.py").read_text()

    rest(agent)
    call = dialogs.ask_questions(agent, DATABASE)
    phone.press(phone.card("question", "Which database"), "SQLite")
    assert '="SQLite"' in result_of(agent, call)

    rest(agent)
    call = dialogs.ask_questions(agent, DATABASE)
    phone.write(phone.card("question", "Which database"), "In your own words", "1 file; café")
    assert '="1 file; café"' in result_of(agent, call)

    rest(agent)
    call = dialogs.ask_questions(agent, DATABASE, EXTRAS)
    rig.api.push(reply(text("Two ways are left. Which one should I take?")))
    card = phone.card("question", "Which extras")
    card.get_by_role("radio", name="Postgres").check()
    card.get_by_role("checkbox", name="Cache").check()
    card.get_by_role("checkbox", name="Search").check()
    phone.press(card, "Send")
    assert re.findall(r'="(.*?)"', result_of(agent, call)) == ["Postgres", "Cache, Search"]

    phone.write(phone.card("asked", "Which one should I take?"), "Reply to", "The first.\nAnd add a test.")
    until(lambda: "The first.\nAnd add a test." in prompts_received(agent), "the reply")


def test_a_command_and_questions_that_only_the_screen_shows(start, phone, rig, monkeypatch):
    monkeypatch.setattr(rig.api, "ends_late", True)
    agent = start()
    call = dialogs.ask_to_run(agent, "touch unlogged")
    card = phone.card("permission", "touch unlogged")
    phone.press(card, "Yes, once")
    result_of(agent, call)
    assert (rig.project / "unlogged").exists()

    rest(agent)
    call = dialogs.ask_questions(agent, DATABASE, EXTRAS)
    phone.card("question", "Which database").get_by_role("button", name="SQLite").click()
    expect(phone.page.locator(".receipt[data-tone=unsure]")).to_contain_text("It now asks the next")
    card = phone.card("question", "Which extras")
    card.get_by_role("checkbox", name="Queue").check()
    phone.press(card, "Send")
    assert re.findall(r'="(.*?)"', result_of(agent, call)) == ["SQLite", "Queue"]


def test_a_plan_is_sent_back_and_then_approved_without_auto_mode(start, phone):
    agent = start("--permission-mode", "plan")
    call = dialogs.offer_plan(agent)
    card = phone.card("plan", "Add discounts")
    card.get_by_role("button", name="Ask for changes").click()
    phone.write(card, "What should change in the plan", "Use cents")
    assert result_of(agent, call).endswith("Use cents")

    rest(agent)
    call = dialogs.open_dialog(agent, dialogs.LEAVE_PLAN_MODE)
    phone.press(phone.card("plan", "Add discounts"), re.compile("^Approve$"))
    assert "approved your plan" in result_of(agent, call)
    assert mode_of(agent) == "manual"


def test_trust_and_the_menu_of_a_limit(start, phone, rig, monkeypatch):
    monkeypatch.setattr(rig, "env", dict(rig.env))
    monkeypatch.setattr(rig.api, "headers", {})
    rig.configure(trusted=False)
    headers = subscribe(rig, five=0.5, seven=1.0, status="rejected", claim="seven_day")
    agent = start(ready="(?i)trust")
    card = phone.card("trust", "trust")
    phone.press(card, "Yes, I trust this folder")
    assert mode_of(agent) == "manual"

    dialogs.hit_weekly_limit(agent, headers)
    phone.press(phone.card("limit", "Upgrade"), "automatically")
    agent.expect("(?i)continuing automatically")


@pytest.mark.parametrize("rig_class", [CodexRig, GeminiRig], ids=lambda each: each.kind)
def test_a_permission_and_a_reply_in_another_client(browser, rig_class, home):
    kind = rig_class.kind
    with rig_class(TOOLS / kind / "node_modules/.bin" / kind, home / kind, home / "tmux.sock") as rig:
        rig.ask_first_with_mcp(MCP_SERVER)
        agent = rig.start()
        with watching(browser, rig, home) as phone:
            rig.api.push(reply(rig.risky_call("echo once >> made.txt")), reply(text("Which file should be next?")))
            agent.say("Make it")
            phone.press(phone.card("permission", "echo once >> made.txt"), "Yes, once")
            card = phone.card("asked", "Which file should be next?")
            assert (rig.project / "made.txt").read_text() == "once\n"
            phone.write(card, "Reply to", "The cart, please")
            until(lambda: rig.last_message() == "The cart, please", "the reply")
