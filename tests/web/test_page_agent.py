"""An agent's own view, signing in from the page, and how it all fits a phone."""

import re
import time

from playwright.sync_api import expect

from panewatch.model import TOKEN_TYPES, Counters, Place, Progress, Request, State, Task
from panewatch.server.web.tokens import admin_token
from tests.support.waiting import until
from tests.web import pages
from tests.web.browser import PLAIN_HOST
from tests.web.layout import OVERFLOWING, SMALL_TARGETS
from tests.web.pages import OPTIONS, Site, asking, asking_to_run, at_dialog, button, finished, question, row
from tests.web.served import HOSTILE_NAMES, agent

browser, page, site = pages.chromium, pages.page, pages.site


def test_the_view_has_its_own_address_and_all_that_is_known(page, site, tmux):
    pane = tmux.session("work", "cat")
    counters = Counters(commands=7, tokens={"big": dict.fromkeys(TOKEN_TYPES, 1200)}, dollars={"big": 1.5})
    name = "team/a?b=c#d"
    facts = {
        "pid": 1,
        "place": Place(str(tmux.socket), "work", "main", pane),
        "cwd": "/src/shop",
        "title": "Rebuild the cart",
        "last_answer": "The cart is **rebuilt**.",
        "changed_files": {"/src/shop/README.md": 1.0, "/src/shop/Cart.tsx": 2.0},
        "shared_files": {"/src/shop/Cart.tsx": ("other",)},
        "progress": Progress("todo", 0.5, 1, 1),
        "tasks": (Task("Draw it", True), Task("Test it", False)),
        "counters": counters,
        "context_tokens": 50_000,
        "context_window": 200_000,
        "state_seconds": {State.TESTING: 125.0},
    }
    site.publish(agent(name, "idle", **facts), agent("other"))
    site.open(page, "?filter=cart")
    expect(row(page, name).locator(".shared")).to_have_text("Edits the same files as other.")
    row(page, name).locator(".name").click()
    page.reload()
    expect(page).to_have_title(f"{name} · panewatch")
    expect(page.locator("#last-answer .prose")).to_have_text("The cart is rebuilt.")
    expect(page.locator("#files li")).to_have_text(["Cart.tsxAlso changed by other.", "README.md"])
    expect(page.locator("#tasks li")).to_have_text(["Done: Draw it", "Open: Test it"])
    expect(page.locator("#state-totals li")).to_have_text(["testing 2m 5s"])
    for figure in ("Commands7", "Tokens in context50K (25%)", "Tokens of big, ~$1.50", "Cache read1.2K"):
        expect(page.locator("#figures")).to_contain_text(figure)
    tmux("send-keys", "-t", pane, "-l", "<b>typed later</b>")
    expect(page.locator("#screen pre")).to_have_text("<b>typed later</b>")
    expect(page.locator("#screen small")).to_have_text("live")

    page.get_by_role("textbox", name=f"Reply to {name}").fill("Now the checkout")
    button(page, "Send").click()
    until(lambda: site.sent, "the reply")
    assert site.sent == [(name, {"text": "Now the checkout", "since": site.record(name).since})]

    # The agent goes to work while they type more, and then asks for permission.
    page.get_by_role("textbox").focus()
    site.publish(agent(name, since=5.0, **facts))
    expect(page.get_by_role("textbox")).to_have_count(0)
    site.publish(asking_to_run(name, **facts))
    expect(button(page, "Yes, once")).to_be_enabled()
    page.keyboard.type("and a test")
    expect(page.locator("h1")).to_be_focused()
    assert len(site.sent) == 1

    site.publish(agent(name, "exited", "quit", **facts))
    expect(page.locator("#screen small")).to_contain_text("not live")
    expect(page.get_by_role("textbox")).to_have_count(0)
    site.publish(agent("other"))
    expect(page.locator("h1")).to_have_text(f"No agent is named {name}")
    page.get_by_role("link", name="Inbox").click()
    expect(page.locator("#filter")).to_have_value("cart")


def test_every_name_has_a_view(page, site):
    site.publish(*(agent(name, last_answer=f"`{number}`") for number, name in enumerate(HOSTILE_NAMES)))
    site.open(page)
    for number, name in enumerate(HOSTILE_NAMES):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("h1, #last-answer .prose")).to_have_text([name, str(number)])
        page.go_back()


def test_signing_in_keeps_the_address_and_signing_out_takes_private_text_away(page, site, home):
    site.publish(asking_to_run("a", title="A private title"))
    site.open(page, "?filter=a&state=waiting#signin=expired", signed_in=False)
    expect(page.locator("#notice")).to_contain_text("You are not signed in.")
    button(row(page, "a"), "Sign in").click()
    expect(page.locator("#token-file")).to_contain_text("state/token")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("token")
    page.get_by_label("Token").fill(admin_token(home / "state"))
    page.keyboard.press("Enter")
    expect(page.locator(".title")).to_have_text("A private title")
    expect(page.locator("#notice")).to_be_hidden()
    expect(page).to_have_url(f"{site.url}/?filter=a&state=waiting")

    with page.context.browser.new_context() as elsewhere:
        phone = elsewhere.new_page()
        site.open(phone, "?agent=a")
        expect(phone.locator(".asked-command")).to_be_visible()
        button(page, "Devices").click()
        button(page.locator(".devices li").filter(has_not_text="this one"), "Sign out").click()
        expect(phone.locator("#show-account")).to_have_text("Sign in")
        assert not re.search("private title|db-reset", phone.content())
    expect(page.locator(".devices li")).to_have_count(1)
    button(page, "Sign out").click()
    expect(page.locator("#show-account")).to_have_text("Sign in")
    assert not re.search("private title|db-reset", page.content())


def test_it_works_over_plain_http_beyond_loopback(page, serve, home):
    site = Site(serve, listen="0.0.0.0:3848")
    site.publish(record := asking_to_run("a"))
    page.goto(f"http://{PLAIN_HOST}:{site.served.port}/?need=a-need")
    page.get_by_label("Token").fill(admin_token(home / "state"))
    page.keyboard.press("Enter")
    button(page, "Yes, once").click()
    expect(page.locator(".receipt")).to_contain_text("Answered.")
    assert page.evaluate("isSecureContext") is False
    assert pages.copied_by(page, page.locator(".copy")) == record.jump_command

    site.served.stop()
    (home / "state" / "token").unlink()
    site.served.start()
    expect(page.get_by_role("heading", name="Sign in to panewatch")).to_be_visible()


def test_all_of_it_fits_every_width_with_room_for_a_finger(page, site):
    long = "payments-reconciliation-" * 3
    table = "|" + "wide heading|" * 6 + "\n|" + "-|" * 6 + f"\n|{long}|"
    site.escalations = [pages.escalation(number, "undelivered", long) for number in range(2)]
    site.publish(
        asking_to_run("run", "x" * 300, title=long, repository=long, branch=long),
        at_dialog("plan", "plan", Request(plan=f"{table}\n\n" + "line\n" * 40, options=OPTIONS)),
        asking("many", question(long, long, "b", takes_several=True)),
        finished("done", long * 9, changed_files={f"/{long}": 1.0}),
        agent(f"{long}eu", "error", "rate_limit", limit_reset=time.time()),
        agent(f"{long}us"),
    )
    for query, last in (("?agent=done", "#files"), ("", "#escalations")):
        site.open(page, query)
        expect(page.locator(last)).to_be_visible()
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        for width in (1600, 1101, 761, 601, 390, 320):
            page.set_viewport_size({"width": width, "height": 4000})
            assert page.evaluate(OVERFLOWING) == page.evaluate(SMALL_TARGETS) == [], width
            assert page.evaluate("document.documentElement.scrollWidth") <= width

    # Two long names differ only at the end, which must be what a finger would touch there.
    is_end_shown = """link => {
        const end = [...link.getClientRects()].at(-1);
        return link.contains(document.elementFromPoint(end.right - 2, end.bottom - 4));
    }"""
    for name in (f"{long}eu", f"{long}us"):
        row(page, name).scroll_into_view_if_needed()
        assert row(page, name).locator(".name").evaluate(is_end_shown)
    expect(row(page, f"{long}us").locator(".span")).to_have_text("Last hour")
    expect(row(page, f"{long}us").locator(".span")).to_be_visible()
    button(page, "Show all of it").click()
    expect(page.locator("[data-folded]")).to_have_count(0)
