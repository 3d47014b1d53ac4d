"""What a need's card shows and sends, in both browsers."""

import re

from playwright.sync_api import expect

from panewatch.model import Option, Request
from panewatch.server.need_view import mark_of
from tests.support.waiting import until
from tests.web import pages
from tests.web.pages import OPTIONS, asking, asking_to_run, at_dialog, button, needing, question, row
from tests.web.served import agent

browser, page, site = pages.each_browser, pages.page, pages.site


def test_each_kind_of_need_shows_what_is_asked_and_sends_what_was_chosen(page, site):
    plan_options = (Option("Yes, and use auto mode", "widens"), Option("Yes, manually approve edits", "once"))
    diff = "@@ tax @@\n def tax():\n-    return 1\n+    return 2\n"
    site.publish(
        asking_to_run("run"),
        asking_to_run("wide"),
        at_dialog("edit", "permission", Request(path="tax.py", diff=diff, warning="It is a link.", options=OPTIONS)),
        at_dialog("plan", "plan", Request(plan="# Steps\n1. Add **limits**\n2. Test", options=plan_options)),
        asking("one", question("Which store?", "Redis", "Postgres")),
        asking("many", question("Which events?", "Sent", "Paid", "Lost", takes_several=True)),
        asking("two", question("Colour?", "Red", "Blue"), question("Size?", "Small", "Large")),
        needing("asks", "idle", "asked", "asked", "Shall I convert `totals`?"),
    )
    site.open(page)

    def sent_by(name, control):
        count = len(site.sent)
        control.click()
        until(lambda: len(site.sent) > count, "an answer")
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        (target, body), record = site.sent[count], site.record(name)
        assert (target, body.pop("mark")) == (record.need.id, mark_of(record))
        return body

    run, wide, edit, plan, one, many, two, asks = (
        row(page, name) for name in ("run", "wide", "edit", "plan", "one", "many", "two", "asks")
    )
    expect(run.locator(".asked-command")).to_have_text("make db-reset ENV=staging")
    expect(run.locator(".answer").get_by_role("button")).to_have_text(["Yes, once", "No", "No, and say why", "Dismiss"])
    assert sent_by("run", button(run, "Yes, once")) == {"choice": "yes"}
    expect(page.locator(".receipt[data-tone=done]")).to_have_text("run: Answered. The client took it.")

    wide.get_by_text("Allow more than this").click()
    expect(wide.locator(".widening")).to_contain_text("widen its permissions")
    assert sent_by("wide", wide.locator(".widening .option")) == {"options": ["Yes, and never ask again"]}

    expect(edit.locator(".why, .subject, .warning, .removed, .added")).to_have_text(
        ["Wants to change a file.", "tax.py", "It is a link.", "-    return 1", "+    return 2"]
    )
    assert sent_by("edit", button(edit, "No")) == {"choice": "no"}

    expect(plan.locator(".prose li")).to_have_text(["Add limits", "Test"])
    expect(plan.locator(".meaning")).to_contain_text("Yes, manually approve edits")
    button(plan, "Ask for changes").click()
    expect(plan.get_by_role("textbox")).to_be_focused()
    page.keyboard.type("Per user")
    assert sent_by("plan", button(plan, "Send")) == {"choice": "no", "text": "Per user"}

    expect(one.locator(".option")).to_have_text(["Redis About Redis", "Postgres About Postgres"])
    assert sent_by("one", one.get_by_role("button", name="Postgres")) == {"options": ["Postgres"]}
    one.get_by_role("textbox").fill("SQLite")
    assert sent_by("one", button(one, "Send")) == {"text": "SQLite"}

    many.get_by_label("Lost").check()
    many.get_by_label("Sent").check()
    assert sent_by("many", button(many, "Send")) == {"options": ["Sent", "Lost"], "text": ""}

    two.get_by_label("Blue").check()
    expect(button(two, "Send")).to_be_disabled()
    two.get_by_label("Small").check()
    two.get_by_role("textbox").last.fill("Medium")
    answers = [{"options": ["Blue"], "text": ""}, {"options": [], "text": "Medium"}]
    assert sent_by("two", button(two, "Send")) == {"questions": answers}

    expect(asks.locator(".prose code")).to_have_text("totals")
    asks.get_by_role("textbox").fill("Yes,\nall of them")
    assert sent_by("asks", button(asks, "Send")) == {"text": "Yes,\nall of them"}
    expect(asks.get_by_role("textbox")).to_have_value("")

    button(asks, "Dismiss").click()
    expect(pages.names_in(page, "resting")).to_have_text(["asks"])


def test_markup_and_control_characters_stay_text_and_nothing_is_loaded(page, site):
    markup = '<img src="http://devbox.test/x" onerror="document.title=1">'
    hostile = f"{markup}\x1b[2J\u202e"
    plan = f"{hostile}\n\n![a](http://devbox.test/y) [b](javascript:x) &#x202e;\n\n<!-- hidden -->\n\n[c]: /unused"
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    site.publish(
        asking_to_run("run", hostile, title=hostile, repository=hostile, branch=hostile),
        at_dialog("plan", "plan", Request(plan=plan, options=OPTIONS)),
        asking("one", question(hostile, hostile)),
    )
    site.open(page)
    expect(row(page, "run").locator(".asked-command")).to_have_text(f"{markup}<U+001B>[2J<U+202E>")
    expect(row(page, "run").locator(".title")).to_have_text(f"{markup}\ufffd[2J\ufffd")
    expect(row(page, "one").locator(".option")).to_contain_text(markup)
    for written in (markup, "![a](http://devbox.test/y)", "[b](javascript:x)", "<!-- hidden -->", "[c]: /unused"):
        expect(row(page, "plan").locator(".prose")).to_contain_text(written)
    assert not re.search("[\x1b\u202e]", page.locator("body").text_content())
    assert page.locator("main img, main script, .need a").count() == 0
    assert requested and all(url.startswith(site.url) for url in requested)


def test_the_focus_and_a_half_typed_answer_follow_their_agent(page, site):
    site.publish(agent("a"), agent("b"), agent("c", "idle"))
    site.open(page)
    row(page, "b").locator(".copy").focus()
    site.publish(agent("a"), agent("b", "idle"), agent("c", "idle"))
    expect(page.locator("[data-group=resting] [data-name=b] .copy")).to_be_focused()

    def asks(name, state):
        return needing(name, state, "asked", "asked", "Shall I?")

    site.publish(asks("a", "idle"), asks("b", "idle"), asks("c", "idle"))
    box = row(page, "c").get_by_role("textbox")
    box.fill("Go ahead")
    for _ in "ahead":
        page.keyboard.press("ArrowLeft")
    site.publish(asks("a", "idle"), asks("b", "idle"), asks("c", "stuck"), asking_to_run("new"))
    expect(pages.names_in(page, "needed")).to_have_text(["new", "c", "a", "b"])
    page.keyboard.type("right ")
    expect(box).to_have_value("Go right ahead")

    site.publish(agent("c"))
    expect(page.locator("[data-group=busy] [data-name=c]")).to_be_focused()
    site.publish(asks("c", "idle"))
    expect(box).to_have_value("Go right ahead")


def test_an_answer_on_its_way_moves_no_other_card(page, site):
    site.publish(asking_to_run("a"), asking_to_run("b"))
    site.open(page)
    below = button(row(page, "b"), "Yes, once")
    expect(below).to_be_enabled()
    place = below.bounding_box()
    site.may_respond.clear()
    button(row(page, "a"), "Yes, once").click()
    expect(row(page, "a").locator(".sending")).to_be_visible()
    moved_to = below.bounding_box()
    site.may_respond.set()
    assert moved_to == place


def test_a_need_is_answered_with_the_keyboard_alone(page, site):
    site.publish(asking_to_run("a"), asking_to_run("b"), needing("c", "idle", "asked", "asked", "Shall I?"))
    site.open(page)
    expect(button(row(page, "b"), "Yes, once")).to_be_enabled()
    page.keyboard.type("jjjka")
    expect(button(row(page, "b"), "Yes, once")).to_be_focused()
    expect(button(row(page, "b"), "Yes, once")).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    expect(page.locator(".receipt")).to_be_visible()
    page.keyboard.type("jajust do it")
    expect(button(row(page, "c"), "Send")).to_be_enabled()
    page.keyboard.press("Control+Enter")
    until(lambda: len(site.sent) == 2, "two answers")
    assert {target: body.get("choice") or body["text"] for target, body in site.sent} == {
        "b-need": "yes",
        "c-need": "just do it",
    }

    page.keyboard.press("Escape")
    page.keyboard.press("o")
    expect(page.locator("h1")).to_have_text("c")
    page.keyboard.press("Escape")
    expect(row(page, "c")).to_be_focused()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Go to the next agent")
