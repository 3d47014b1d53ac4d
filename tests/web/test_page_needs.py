"""A need's life on the page: links to it, what cannot be answered, wrong taps, outcomes, and being seen."""

import time

import pytest
from playwright.sync_api import expect

from panewatch.model import Option, Request
from panewatch.server.need_view import mark_of
from tests.support.waiting import until
from tests.web import pages
from tests.web.browser import strict_page
from tests.web.pages import PHONE, asking_to_run, at_dialog, button, finished, names_in, needing, row, stop_the_clock
from tests.web.served import agent

browser, page, site = pages.chromium, pages.page, pages.site
SETTLED_MS = 1000
_SET_HIDDEN = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture
def phone(browser):
    with strict_page(browser, viewport=PHONE, is_mobile=True, has_touch=True) as page:
        yield page


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def run_until(page, condition):
    """Lets the page's stopped clock run in steps, each far shorter than the time for which buttons settle."""
    until(lambda: condition() or page.clock.run_for(20), "the page to be drawn")


def posts_of(page):
    """The last two parts of each path to which the page posts from now on, noted by the page as it does so."""
    page.evaluate("""() => {
        const send = window.fetch;
        window.posts = [];
        window.fetch = (url, options) => {
            if (String(url).includes("api/needs/")) posts.push(String(url).split("/").slice(-2).join(" "));
            return send(url, options);
        };
    }""")
    return lambda: page.evaluate("posts")


def test_a_link_brings_its_need_to_a_phone_s_first_screen_or_says_that_it_is_gone(phone, site):
    page = phone
    older = [asking_to_run(f"old-{number}") for number in range(40)]
    site.publish(*older, asking_to_run("late", since=time.time()), finished("done"))
    site.open(page, "?need=late-need")
    expect(row(page, "late")).to_be_focused()
    expect(button(row(page, "late"), "Yes, once")).to_be_in_viewport(ratio=1)
    button(row(page, "late"), "Yes, once").tap()
    expect(page).to_have_url(f"{site.url}/")

    site.publish(*older, finished("done"))
    site.open(page, "?need=late-need", signed_in=False)
    expect(page.locator("#need-gone")).to_be_in_viewport()
    site.open(page, "?need=done-need", signed_in=False)
    expect(page.locator("#last-answer")).to_contain_text("All done.")


def test_a_card_says_what_stands_in_the_way_of_an_answer(page, site):
    trust = Request(options=(Option("Yes, I trust it", "widens"), Option("No, exit", "refuse")))
    unread = Request(is_cut=True, options=pages.OPTIONS)
    site.mode = "dry-run"
    site.publish(
        asking_to_run("run"),
        asking_to_run("remote", pid=None),
        at_dialog("trust", "trust", trust),
        at_dialog("cut", "permission", unread),
    )
    site.open(page, signed_in=False)
    expect(row(page, "run").locator(".hint")).to_have_text("Sign in to see what it asks, and to answer.")
    assert "db-reset" not in page.content()

    page.goto(f"{site.url}/{site.sign_in_fragment()}")
    expect(row(page, "run").locator(".hint")).to_contain_text("--supervisor manual")
    expect(row(page, "run").locator(".asked-command, .choices li")).to_have_count(4)
    expect(row(page, "remote").locator(".hint")).to_contain_text("behind ssh or in a container")
    expect(page.locator(".answer button")).to_have_text(["Dismiss"] * 4)

    site.mode = "act"
    expect(row(page, "cut").locator(".answer button")).to_have_text(["No", "Dismiss"])
    expect(row(page, "cut").locator(".warning")).to_contain_text("too long to show whole")
    expect(row(page, "trust").locator(".widening .option")).to_be_visible()
    expect(row(page, "trust").locator(".primary")).to_have_count(0)
    expect(row(page, "remote").locator(".answer button")).to_have_text(["Dismiss"])


def test_only_a_confirmed_answer_is_called_one_and_no_words_are_lost(page, site):
    site.publish(asking_to_run("a"))
    site.open(page)
    receipt, send = page.locator(".receipt"), button(page, "Send")
    button(page, "No, and say why").click()
    page.keyboard.type("Use the test database")

    site.outcome = (409, {"error": "The dialog has changed.", "code": "changed"})
    send.click()
    expect(receipt).to_contain_text("a: Nothing was typed. The dialog has changed.")
    expect(row(page, "a").get_by_role("textbox")).to_have_value("Use the test database")

    page.route("**/answer", lambda route: route.abort(), times=1)
    send.click()
    expect(receipt).to_contain_text("It is not known whether this arrived.")

    site.outcome = (202, {"outcome": "unconfirmed", "message": "Its records do not show it."})
    site.may_respond.clear()
    send.dblclick()
    expect(page.locator(".sending")).to_be_visible()
    button(page, "Yes, once").click(force=True)
    site.publish(agent("a"))
    expect(page.locator(".need")).to_have_count(0)
    site.may_respond.set()
    expect(receipt).to_contain_text("a: Sent, but not confirmed. Its records do not show it.Use the test database")
    assert len(site.sent) == 2
    button(receipt, "Close").click()
    expect(receipt).to_have_count(0)


def test_words_for_a_dialog_that_goes_are_handed_back_and_further_typing_presses_nothing(page, site):
    site.publish(asking_to_run("a"), asking_to_run("b"))
    site.open(page)
    button(row(page, "a"), "No, and say why").click()
    page.keyboard.type("Not on")
    site.publish(asking_to_run("a", "rm -r build", need_id="next"), asking_to_run("b"))
    expect(page.locator(".receipt .words")).to_have_text("Not on")
    expect(button(row(page, "a"), "Yes, once")).to_be_enabled()
    posts = posts_of(page)
    page.keyboard.type(" a staging job\n")
    expect(row(page, "a")).to_be_focused()
    assert not [each for each in posts() if "answer" in each]


@pytest.mark.parametrize(
    "after",
    [
        pytest.param([asking_to_run("a", "rm -r /", need_id="next"), asking_to_run("b")], id="a new need"),
        pytest.param([asking_to_run("a", "rm -r /"), asking_to_run("b")], id="the same need, changed"),
        pytest.param([agent("a"), asking_to_run("b", "rm -r /")], id="the next card moves up"),
    ],
)
def test_a_button_that_has_just_come_under_the_finger_takes_no_tap(page, site, after):
    page.clock.install()
    site.publish(asking_to_run("a"), *[each for each in after if each.name == "b"])
    site.open(page)
    yes = button(page.locator(".agent").first, "Yes, once")
    expect(yes).to_be_enabled()
    place, posts = centre(yes), posts_of(page)
    stop_the_clock(page)
    site.publish(*after)
    run_until(page, lambda: page.locator(".asked-command").first.text_content() == "rm -r /")
    assert centre(yes) == place
    page.mouse.click(*place)
    yes.press("Enter")
    page.mouse.down()  # A finger that came down too early does not count by being lifted late.
    page.clock.run_for(SETTLED_MS)
    page.mouse.up()
    assert not [each for each in posts() if "answer" in each]

    page.mouse.click(*place)
    until(lambda: site.sent, "the answer")
    assert [body["mark"] for _, body in site.sent] == [mark_of(next(each for each in after if each.need))]


def test_a_screen_reader_s_click_counts_though_no_pointer_came_down(page, site):
    site.publish(agent("a"))
    site.open(page)
    page.locator("#headline").click()
    site.publish(asking_to_run("a"))
    expect(button(page, "No")).to_be_enabled()
    button(page, "No").dispatch_event("click", {"detail": 1})
    expect(page.locator(".receipt")).to_contain_text("Answered.")


def test_the_focus_never_passes_to_another_need_s_button_and_the_card_in_use_holds_still(page, site):
    others = [asking_to_run(f"z{number}") for number in range(8)]
    site.publish(asking_to_run("b"), *others)
    site.open(page)
    yes = button(row(page, "b"), "Yes, once")
    yes.focus()
    place = centre(yes)
    site.publish(asking_to_run("a"), asking_to_run("b"), *others)
    expect(row(page, "a")).to_be_attached()
    assert centre(yes) == pytest.approx(place, abs=1)
    site.publish(asking_to_run("b", "ls", need_id="next"), *others)
    expect(row(page, "b")).to_be_focused()
    site.publish(*others)
    expect(row(page, "z0")).to_be_focused()


def test_a_need_is_seen_only_with_a_person_there(page, site):
    page.clock.install()
    page.set_viewport_size(PHONE)
    site.publish(agent("busy"))
    site.open(page)
    posts = posts_of(page)
    page.keyboard.press("Shift")  # They were here, and have left.
    crashed = needing("crashed", "exited", "crashed", "crashed")
    site.publish(*(asking_to_run(name) for name in "abcde"), crashed, finished("done"))
    expect(button(row(page, "a"), "Yes, once")).to_be_enabled()
    page.clock.run_for(2500)
    assert posts() == []

    page.evaluate(_SET_HIDDEN, True)
    page.clock.run_for(300)
    page.keyboard.press("Shift")
    page.clock.run_for(2000)
    assert posts() == []

    page.evaluate(_SET_HIDDEN, False)
    until(lambda: page.keyboard.press("Shift") or site.record("a").need_is_seen, "the first card to be seen")
    row(page, "done").scroll_into_view_if_needed()
    until(lambda: page.keyboard.press("Shift") or site.record("e").need_is_seen, "the last card to be seen")
    expect(row(page, "crashed")).to_be_in_viewport()
    assert not {"c-need seen", "crashed-need seen", "done-need seen"} & set(posts())


def test_finished_work_waits_until_it_is_opened(page, site):
    page.clock.install()
    reviews = [finished(f"r{number}", f"Result **{number}**", since=100.0 + number) for number in range(8)]
    site.publish(*reviews)
    site.open(page)
    expect(page.locator("#headline")).to_have_text("Nothing needs you")
    expect(names_in(page, "review")).to_have_text(["r7", "r6", "r5", "r4", "r3"])
    expect(row(page, "r7").locator(".excerpt")).to_have_text("Result 7")
    button(page, "Show 3 more").click()
    expect(row(page, "r3")).to_be_focused()
    button(row(page, "r0"), "Mark as seen").click()
    expect(names_in(page, "resting")).to_have_text(["r0"])

    row(page, "r7").get_by_role("link", name="Read").click()
    until(lambda: site.record("r7").need is None, "the review to end")
    expect(page.locator("#last-answer .prose")).to_have_text("Result 7")

    # The view is left open, and the agent finishes again.
    posts = posts_of(page)
    site.publish(finished("r7", "A second result", need_id="again", since=200.0))
    expect(page.locator("#last-answer .prose")).to_have_text("A second result")
    page.clock.run_for(2500)
    assert posts() == []
    until(lambda: page.keyboard.press("Shift") or site.record("r7").need is None, "the second review to end")


def test_agents_that_died_with_one_server_have_one_card(page, site):
    site.publish(*(needing(name, "exited", "crashed", "crashed", need_id="shared") for name in "abcdef"))
    site.open(page)
    expect(page.locator(".why")).to_have_text(["Ended without quitting. So did b, c, d and 2 others."])
    button(page, "Dismiss").click()
    expect(names_in(page, "exited")).to_have_count(6)


def test_a_screen_reader_is_told_of_new_needs_and_of_nothing_else(page, site):
    site.publish(asking_to_run("old"), agent("a"))
    site.open(page)
    page.evaluate("""() => {
        window.spoken = [];
        for (const region of document.querySelectorAll("[aria-live], [role=status], [role=alert]")) {
            new MutationObserver(() => spoken.push(region.textContent))
                .observe(region, { subtree: true, childList: true, characterData: true });
        }
    }""")
    site.publish(asking_to_run("old"), agent("a", "testing"))
    expect(row(page, "a").locator(".state")).to_have_text("testing")
    site.publish(asking_to_run("old"), asking_to_run("a"))
    expect(page.locator("#announcer")).not_to_be_empty()
    assert page.evaluate("spoken") == ["a: Wants to run a command."]
