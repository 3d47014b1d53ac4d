"""The History view, in a browser, on a real exporter with real transcripts."""

import re
import shlex
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.waiting import until
from tests.web.axe import serious_findings
from tests.web.browser import launched, strict_page
from tests.web.layout import OVERFLOWING, SMALL_TARGETS
from tests.web.pages import PHONE, button
from tests.web.past import DAY, HOUR, cost_of
from tests.web.served import HOSTILE_NAMES

HOSTILE_TITLES = (
    *HOSTILE_NAMES[:2],
    "# **Bold** [link](https://example.org) ![x](/x.png)",
    "W" * 100,
    "إصلاح سلة التسوق (1)!",
)


@pytest.fixture
def page():
    with launched("chromium") as browser, strict_page(browser, timezone_id="Asia/Tokyo") as page:
        yield page


def titles(page):
    return page.locator(".conversation-title")


def tab(page, name):
    return page.locator(".tabs").get_by_role("link", name=name)


def tile(page, label):
    return page.locator(".tiles > div", has=page.get_by_text(label, exact=True)).locator("b")


def copied_by(page, control):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    control.click()
    expect(control).to_contain_class("copied")
    return page.evaluate("navigator.clipboard.readText()")


def test_the_digest_holds_still_for_a_visit_and_the_next_visit_has_only_what_is_new(page, past):
    past.finished("Last week's work", ago=5 * DAY)
    done = past.begin("Add gift cards", ago=3 * HOUR)
    done.ask("Behind a flag?", ("No", "Yes"), waited=600)
    done.edit("cards.py", 12, 3)
    done.commit("main", "Add gift cards")
    done.answer("Done. Cards can be **redeemed**.")
    done.save()
    failed = past.begin("Tune the index", ago=2 * HOUR)
    failed.fail("server_error", 529, "API Error: 529 Overloaded.")
    failed.save()
    past.exporter.start()
    past.open(page, "")
    page.get_by_role("link", name="History").click()

    both = ["Tune the index", "Add gift cards"]
    expect(titles(page)).to_have_text(both)
    figures = {
        "Finished": "1",
        "Failed": "1",
        "Commits": "1",
        "Waited for you": "10m",
        "Cost": f"~${cost_of(done):.2f}",
    }
    assert {label: tile(page, label).inner_text() for label in figures} == figures
    expect(page.locator("#longest-waits")).to_contain_text("Add gift cards · question")
    assert "Add gift cards" in copied_by(page, button(page, "Copy as Markdown"))

    until(lambda: page.keyboard.press("Shift") or past.looked_at(), "the look to be noted")
    page.reload()
    expect(titles(page)).to_have_text(both)
    page.get_by_role("link", name="Inbox").click()
    page.get_by_role("link", name="History").click()
    expect(titles(page)).to_have_text(both)

    page.get_by_label("Period").select_option("7d")
    expect(titles(page)).to_have_count(3)
    page.go_back()
    expect(titles(page)).to_have_text(both)

    # The person is away for longer than a visit lasts.
    page.get_by_role("link", name="Inbox").click()
    expect(page.locator("#empty")).to_be_visible()
    past.finished("Fix the cart", ago=120)
    page.evaluate("""() => {
        const [[name, visit]] = Object.entries(sessionStorage);
        sessionStorage[name] = JSON.stringify({ ...JSON.parse(visit), shownAt: Date.now() - 3600_000 });
    }""")
    page.reload()
    page.get_by_role("link", name="History").click()
    expect(titles(page)).to_have_text(["Fix the cart"])
    button(page, "Clear").click()
    expect(page.locator("#history-empty")).to_contain_text("Nothing since")
    assert not past.ask("history/digest")[1]["repositories"]


def test_cost_is_drawn_by_the_browsers_days_and_says_what_has_no_price(page, past):
    evening = (datetime.now(UTC) - timedelta(days=3)).replace(hour=22, minute=0)
    dear = past.begin("Dear", ago=time.time() - evening.timestamp())
    for _ in range(10):
        dear.read("a.py")
    dear.save()
    cheap = past.finished("Cheap", ago=15 * DAY, repository="docs")
    past.finished("Odd", ago=20 * DAY, repository="lab", model="mystery")
    past.exporter.start()
    past.open(page, "?history=cost")

    expect(tile(page, "Cost")).to_have_text(f"≥${cost_of(dear) + cost_of(cheap):.2f}")
    expect(page.locator("#zone")).to_contain_text("Asia/Tokyo")
    bars = page.locator(".day").evaluate_all(
        "all => all.map(day => [day.dataset.day, day.querySelector('.bar').getBoundingClientRect().height])"
    )
    (_, low), (day, high) = [bar for bar in bars if bar[1]]
    assert len(bars) == 30 and day == f"{evening + timedelta(days=1):%F}"
    assert low / high == pytest.approx(cost_of(cheap) / cost_of(dear), rel=0.02)
    expect(page.locator(".day .unpriced")).to_have_count(1)
    expect(page.locator("#unpriced")).to_contain_text("There is no price for mystery.")
    costs = [f"~${cost_of(dear):.2f}", f"~${cost_of(cheap):.2f}", "no price"]
    expect(page.locator("#by-repository tbody th")).to_have_text(["shop", "docs", "lab"])
    page.get_by_text("As a table").click()
    for table in ("#by-repository", "#by-day"):
        expect(page.locator(f"{table} td:first-of-type")).to_have_text(costs)

    page.get_by_label("Period").select_option("7d")
    page.reload()
    expect(page.locator(".day")).to_have_count(7)
    expect(page.locator("#by-repository tbody th")).to_have_text(["shop"])

    page.add_init_script("Intl.DateTimeFormat.prototype.resolvedOptions = () => ({ timeZone: 'Mars/Olympus' })")
    page.reload()
    expect(page.locator("#zone")).to_have_text("Days are the exporter's own, since it does not know Mars/Olympus")
    expect(page.locator(".day")).to_have_count(7)


def test_conversations_are_paged_searched_opened_and_resumed_by_keyboard(page, past):
    wanted = past.begin("Größe der Bilder", ago=40 * DAY, repository="it's here")
    wanted.plan("1. Shrink them", waited=90)
    wanted.edit("src/images.py", 7, 2)
    wanted.open_pull_request("shop", 41)
    wanted.answer("Should I also convert the icons?")
    wanted.save()
    for number in range(21):
        newest = past.finished(f"Chore {number}", ago=(30 - number) * HOUR)
    past.exporter.start()
    past.open(page, "")
    page.keyboard.press("h")
    page.keyboard.press("/")
    expect(page.locator("#found")).to_have_text("22 conversations")
    expect(page).to_have_title("History · panewatch")
    button(page, "Older").press("Enter")
    expect(titles(page)).to_have_text(["Chore 0", "Größe der Bilder"])

    page.keyboard.press("/")
    page.keyboard.type("GRÖSSE icons")
    expect(titles(page)).to_have_text(["Größe der Bilder"])
    page.reload()
    expect(page.locator("#search")).to_have_value("GRÖSSE icons")
    expect(page.locator(".conversation .state")).to_have_text("asked you")
    page.locator("#search").press("Escape")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    for fact in ("src/images.py+7 −2", "Pull request 41", "1m 30s", "convert the icons?"):
        expect(page.locator(".conversation-details")).to_contain_text(fact)
    command = shlex.split(copied_by(page, page.locator(".conversation .copy")))
    folder, session = f"CLAUDE_CONFIG_DIR={past.simulation.claude_dir}", wanted.transcript.session_id
    assert command == ["cd", str(past.simulation.folder / "it's here"), "&&", folder, "claude", "--resume", session]

    page.go_back()
    expect(titles(page)).to_have_count(2)
    page.locator("#search").fill("no such words")
    expect(page.locator("#history-empty")).to_contain_text("No conversation has all these words")

    newest.transcript.path.unlink()
    page.locator("#search").fill(newest.transcript.session_id)
    button(page, "Update").click()
    expect(titles(page)).to_have_text(["Chore 20"])
    titles(page).click()
    expect(page.locator(".resume")).to_contain_text("It has no resume command")
    expect(page.locator(".conversation .copy")).to_have_count(0)


def test_a_new_need_shows_in_history_but_no_key_there_answers_it_or_marks_it_seen(page, past):
    past.finished("Old work")
    agent = past.simulation.start("deployer")
    past.simulation.listen()
    past.exporter.start()
    past.open(page, "?history=conversations")
    expect(titles(page)).to_have_text(["Old work"])
    expect(page.locator("#needs-now")).to_have_count(0)
    posted = []
    page.on("request", lambda request: request.method == "POST" and posted.append(request.url))

    agent.prompt()
    agent.call("Bash", "make deploy", ask=True)
    expect(page.locator("#needs-now")).to_contain_text("1 agent needs you")
    expect(page).to_have_title("(1) History · panewatch")
    expect(page.locator("#announcer")).to_contain_text("deployer")
    for key in ("j", "a", "Enter", "o", "k", "y", "1", "Control+Enter"):
        page.keyboard.press(key)
    page.keyboard.press("/")
    page.keyboard.type("jao h?\n")
    expect(page.locator("#search")).to_have_value("jao h?")

    # The digest is read in the time in which a card would be seen.
    tab(page, "Digest").click()
    until(lambda: page.keyboard.press("Shift") or past.looked_at(), "the digest to be read")
    assert not [url for url in posted if "/api/history/" not in url]
    assert not past.simulation.typed["deployer"] and not past.ask("needs")[1][0]["isSeen"]

    page.locator("#needs-now").click()
    expect(page.locator(".asked-command")).to_have_text("make deploy")

    # Back takes the search box away in mid-sentence, and the rest of the sentence is no shortcut.
    page.keyboard.press("h")
    page.keyboard.press("/")
    expect(page.locator("#search")).to_be_focused()
    page.evaluate("history.go(-2)")
    expect(page.locator(".asked-command")).to_be_visible()
    page.keyboard.type("ja")
    expect(page.locator("#headline")).to_be_focused()


def test_it_says_when_it_is_empty_indexing_or_failing_and_names_a_damaged_file(page, past):
    past.exporter.start()
    status = past.ask("history/index")[1] | {"updating": True, "updatedAt": None, "bytesRead": 40, "bytesToRead": 100}
    # A real update of so little is over before it can be seen.
    page.route("**/api/history/index*", lambda route: route.fulfill(json=status))
    past.open(page, "?history=conversations")
    expect(page.locator("#index-state")).to_have_text("Indexing, 40%")
    expect(page.locator("#first-indexing")).to_contain_text("may be incomplete")
    expect(page.locator("#history-empty")).to_contain_text("Nothing so far")
    page.unroute_all(behavior="wait")
    page.reload()
    expect(page.locator("#history-empty")).to_contain_text("No conversations yet")

    file = past.finished("Half there").transcript.path
    file.write_text('{"type": "assistant", "message": {"usage": \n' + file.read_text())
    button(page, "Update").click()
    expect(titles(page)).to_have_text(["Half there"])
    page.get_by_text("1 file could not be counted in full.").click()
    expect(page.locator("#index-problems li")).to_contain_text(str(file))

    with closing(sqlite3.connect(past.exporter.state_dir / "history.db")) as database:
        database.execute("PRAGMA user_version = 999")
    button(page, "Update").click()
    expect(page.locator("#index-failure")).to_contain_text("newer panewatch")
    expect(page.locator("#history-problem")).to_contain_text("This may be out of date.")


def test_signing_out_takes_the_text_away_and_leaves_the_cost(page, past):
    spent = past.finished("Secret title")
    past.exporter.start()
    past.open(page, "?history")
    expect(titles(page)).to_have_text(["Secret title"])
    button(page, "Devices").click()
    button(page, "Sign out").click()
    expect(page.locator("#history-signed-out")).to_contain_text("to read what the agents did")
    assert "Secret" not in page.content() + page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    page.keyboard.press("Escape")
    tab(page, "Cost").click()
    expect(tile(page, "Cost")).to_have_text(f"~${cost_of(spent):.2f}")
    expect(page.locator("#cost-as-of")).to_contain_text("The index was last updated")


@pytest.mark.parametrize(("name", "theme"), [("chromium", "dark"), ("firefox", "light")])
def test_hostile_text_stays_text_fits_a_phone_and_passes_axe(name, theme, past):
    for number, title in enumerate(HOSTILE_TITLES):
        conversation = past.begin(title, ago=(number + 1) * HOUR, repository=title.replace("/", "|"))
        conversation.ask(title, ("No", "Yes"), waited=60)
        conversation.edit(title.replace("/", "|"), 1, 1)
        conversation.commit("main", title)
        conversation.answer(f"{title}\n\n<script>document.title = 'pwned'</script> \u202egnp.exe")
        conversation.save()
    past.finished("Turned \u202e around", ago=9 * HOUR, model="<b>mystery</b>" * 6)
    past.exporter.start()
    past.update_index()
    with launched(name, theme) as browser, strict_page(browser, color_scheme=theme) as page:
        past.open(page, "?history")
        for view, last in (
            ("Digest", "#longest-waits"),
            ("Cost", "#by-repository"),
            ("Conversations", ".conversation"),
        ):
            tab(page, view).click()
            expect(page.locator("#index-state")).to_have_text(re.compile("Updated"))
            expect(page.locator(last).last).to_be_visible()
            page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
            expect(page.locator(".conversation-details")).to_have_count(0 if view == "Cost" else 6)
            assert page.locator(".history :is(img, script, a:not(.tabs a), b:not(.tiles b))").count() == 0
            assert "\u202e" not in page.content()
            for width in (1280, PHONE["width"], 320):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate(OVERFLOWING) == page.evaluate(SMALL_TARGETS) == [], (view, width)
                assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert serious_findings(page) == [], view
        expect(titles(page)).to_have_text([*HOSTILE_TITLES, "Turned \ufffd around"])
        expect(page).to_have_title("History · panewatch")
