"""The inbox's rows, filters and escalations, and how fresh it says that they are."""

import re
import time
import unicodedata

from playwright.sync_api import expect

from panewatch.demo.fleet import Fleet
from panewatch.model import NOWHERE, REASONS, TOKEN_TYPES, Counters, Place, Progress, State, Transition
from panewatch.server.view import STATE_COLOURS
from panewatch.server.web.tokens import admin_token
from tests.support.exporter import Exporter
from tests.support.waiting import until
from tests.web import pages
from tests.web.pages import asking_to_run, button, copied_by, escalation, finished, names_in, row
from tests.web.served import HOSTILE_NAMES, agent

browser, page, site = pages.chromium, pages.page, pages.site
# Notes each pair of the light's word and the names that the page shows together, however briefly.
_NOTE_WHAT_IS_SHOWN = """window.shown = new Set();
    new MutationObserver(() => shown.add([...document.querySelectorAll("#link, .name")].map((e) => e.textContent) + ""))
        .observe(document, { subtree: true, childList: true, characterData: true })"""


def rgb(colour):
    return "rgb({}, {}, {})".format(*bytes.fromhex(colour[1:]))


def test_the_demo_fleet_changes_with_no_reload_comes_back_after_a_restart_and_is_answered(page, home):
    with Fleet() as fleet, Exporter(home / "exporter", None, None, *fleet.flags, "--supervisor", "manual") as exporter:
        loads = []
        page.on("load", lambda _: loads.append(1))
        page.goto(exporter.url)

        def states():
            return page.locator(".agent").evaluate_all("all => all.map(e => [e.dataset.name, e.dataset.state]).sort()")

        def true_states():
            return {(it["name"], "idle" if it["isResting"] else it["state"]) for it in exporter.json("/api/agents")}

        def see_it_live():
            expect(page.locator("#link")).to_have_text("Live")
            until(lambda: sum(map(int, page.locator(".group .count").all_text_contents())) == len(fleet.names))
            first = states()
            until(lambda: states() != first, "a state to change")
            until(lambda: set(map(tuple, states())) <= true_states(), "the page to agree with the API")

        see_it_live()
        exporter.stop()
        expect(page.locator("#notice")).to_contain_text("Connection lost")
        expect(page).to_have_title("(offline) panewatch")
        exporter.start()
        see_it_live()
        expect(page.locator("#notice")).to_be_hidden()

        button(page.locator("header"), "Sign in").click()
        page.get_by_label("Token").fill(admin_token(exporter.state_dir))
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_be_hidden()  # While it is open, nothing behind it takes text.
        page.locator("#filter").fill("infra-rollout")
        expect(page.locator(".name")).to_have_text(["infra-rollout"])
        expect(page.locator(".asked-command")).to_have_text("make db-reset ENV=staging")
        button(page, "Yes, once").click()
        expect(page.locator(".receipt")).to_contain_text("infra-rollout: Answered.")
        assert len(loads) == 1


def test_those_who_need_a_person_come_first_with_why_how_long_and_a_command(page, served):
    asking = agent("asks", "waiting", "question", since=time.time() - 3700)
    served.publish(agent("b-busy"), agent("a-busy", "testing"), agent("done", "complete"), asking)
    page.goto(served.url)
    expect(page.locator(".name")).to_have_text(["asks", "done", "a-busy", "b-busy"])
    expect(page).to_have_title("(1) panewatch")
    expect(row(page, "asks").locator(".why")).to_have_text("Has a question for you.")
    expect(row(page, "asks").locator(".age")).to_have_text(re.compile(r"1h [12]m"))
    expect(row(page, "asks").locator(".copy")).to_be_visible()

    served.publish(agent("b-busy", "error", "auth"), asking)
    expect(page.locator(".name")).to_have_text(["asks", "b-busy"])
    expect(page).to_have_title("(2) panewatch")
    served.publish(agent("asks"))
    expect(page.locator("#headline")).to_have_text("Nothing needs you")
    expect(page).to_have_title("panewatch")
    assert copied_by(page, row(page, "asks").locator(".copy")) == asking.place.jump_command


def test_every_state_has_its_colour_and_every_need_its_sentence(page, served):
    fleet = [agent(f"{state}-{why}", state, why) for state in State for why in REASONS.get(state, ["x"])]
    served.publish(*fleet)
    page.goto(served.url)
    expect(page.locator(".agent")).to_have_count(len(fleet))
    read = """e => [
        e.dataset.name, [getComputedStyle(e).getPropertyValue('--colour'), e.querySelector('.why')?.textContent]]"""
    shown = dict(page.locator(".agent").evaluate_all(f"all => all.map({read})"))
    plain = [each for each in fleet if not each.is_resting and each.reason != "crashed"]
    assert {each.state: shown[each.name][0] for each in plain} == STATE_COLOURS
    assert shown["exited-crashed"][0] == STATE_COLOURS[State.ERROR]
    sentences = [shown[each.name][1] for each in fleet if each.needs_person]
    assert len(set(sentences) - {None, "Needs you."}) == len(sentences)


def test_figures_show_their_source_and_none_is_invented(page, served):
    tokens = {"m": dict.fromkeys(TOKEN_TYPES, 3000)}
    counters = Counters(files_written=2, files_read=31, thinking_seconds=75, tokens=tokens)
    served.publish(
        agent("spec", progress=Progress("spec", 0.25, 1, 3, "/x/TASKS.md"), counters=counters),
        agent("guess", progress=Progress("estimate", 0.3)),
        agent("busy", progress=Progress("estimate", 1), counters=Counters(files_edited=4, commands=9)),
    )
    page.goto(served.url)
    parts = ".amount, .source, .written, .read, .thinking, .tokens"
    expect(row(page, "spec").locator(parts)).to_have_text(["25%", "1/4 · TASKS.md", "2", "31", "1m 15s", "12K"])
    expect(row(page, "guess").locator(parts)).to_have_text(["–", "no task list", "–", "–", "–"])
    expect(row(page, "busy").locator(parts)).to_have_text(["13 actions", "no task list", "0", "0", "0s"])
    expect(page.locator(".track:visible")).to_have_count(1)
    served.publish(agent("busy", progress=Progress("todo", 0.5, 1, 1)))
    expect(row(page, "busy").locator(".amount")).to_have_text("50%")
    expect(row(page, "busy").locator(".track")).to_be_visible()


def test_models_with_no_price_are_named_with_the_remedy(page, served):
    used, odd = dict.fromkeys(TOKEN_TYPES, 5), '<b>"house"</b>'
    priced = agent("whole", counters=Counters(tokens={"big": used}, dollars={"big": 1.5}))
    served.publish(
        priced,
        agent("half", counters=Counters(tokens={"big": used, "new": used}, dollars={"big": 2})),
        agent("none", counters=Counters(tokens={odd: used, "new": used})),
    )
    page.goto(served.url)
    note = page.locator("#unpriced")
    expect(note).to_be_visible()
    expect(note).to_contain_text(f"There is no price for {odd}, new.")
    expect(note).to_contain_text(r'add [prices."<b>\"house\"</b>"] to the config file')
    for name, cost in {"whole": "~$1.50", "half": "≥$2.00", "none": "no price"}.items():
        expect(row(page, name).locator(".cost")).to_have_text(cost)
    served.publish(priced)
    expect(note).to_be_hidden()


def test_the_strip_shows_the_last_hour_and_goes_on_from_there(page, served):
    now = time.time()
    past = ((9000, State.ERROR), (5000, State.TESTING), (1230, State.IDLE))
    served.transitions["a"] = [Transition(now - ago, state, None) for ago, state in past]
    served.publish(agent("a", "idle", since=now - 1230))
    page.goto(served.url)
    strip = row(page, "a").locator(".strip")
    expect(strip).to_have_attribute("aria-label", re.compile(r"^Last hour: testing 3[89]m, idle 2[01]m$"))
    expect(strip).to_have_css("background-image", re.compile(re.escape(rgb(STATE_COLOURS[State.TESTING]))))
    served.publish(agent("a", "reading", since=now))
    expect(strip).to_have_attribute("aria-label", re.compile(r"idle 20m, reading \d"))


def test_names_stay_text_and_nothing_comes_from_elsewhere(page, served):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    fleet = [
        agent(name, "waiting", "plan", cwd=name, model=name, place=Place(name, name, name, "%1"), progress=progress)
        for name in HOSTILE_NAMES
        for progress in [Progress("spec", 0.5, 1, 1, name)]
    ]
    served.publish(*fleet[:3])
    page.goto(served.url)
    expect(page.locator(".agent")).to_have_count(3)
    served.publish(*fleet, agent("esc\x1b[31m\u202eape"))
    expect(page.locator(".agent")).to_have_count(len(fleet) + 1)
    assert set(page.locator(".name").all_text_contents()) == {*HOSTILE_NAMES, "esc\ufffd[31m\ufffdape"}
    assert page.locator(".agent :is(img, script, b)").count() == 0
    expect(page).to_have_title(f"({len(fleet)}) panewatch")
    assert asked and all(url.startswith(served.url) for url in asked)


def test_the_totals_of_a_strip_hold_over_many_transitions(page, served):
    now = time.time()
    # Each 4 s, from before the hour began, it reads for 1 s and works for 3.
    starts = [now - 4 * number for number in range(1000, 0, -1)]
    pairs = [(Transition(at, State.READING, None), Transition(at + 1, State.WORKING, None)) for at in starts]
    served.transitions["a"] = [each for pair in pairs for each in pair]
    served.publish(agent("a", since=now - 3))
    page.goto(f"{served.url}/?agent=a")
    expect(page.locator("#timeline .legend li")).to_have_text(["working 45m", re.compile("reading 1[45]m")])


def test_a_row_names_its_client_unless_the_models_name_does(page, site):
    model = "claude-opus-4-1"
    site.publish(agent("a", model=model), agent("b", kind="pi", model=model), agent("c", kind="codex"))
    site.open(page)
    expect(page.locator(".where")).to_have_text([model, f"pi · {model}", "codex"])


def test_rows_lead_with_what_tells_agents_apart_and_one_that_rests_is_idle(page, site):
    resting = agent("a", "stuck", "idle", title="Fix the cart", repository="shop", branch="fix/cart", model="big")
    site.publish(resting)
    site.open(page)
    expect(names_in(page, "resting")).to_have_text(["a"])
    leading = ["Fix the cart", "shop · fix/cart · claude · big", "idle"]
    expect(page.locator(".title, .where, .state")).to_have_text(leading)
    expect(page.locator(".chip:not([data-count='0'])")).to_have_text(["1 idle"])
    expect(page.locator(".strip")).to_have_attribute("aria-label", re.compile("Last hour: resting"))
    assert "stuck" not in row(page, "a").inner_text()


def test_the_filter_narrows_and_survives_a_reload(page, served):
    served.publish(agent("api", cwd="/x/Shop"), agent("web", "idle", cwd="/x/shop"), agent("idle-hands", "waiting"))
    page.goto(served.url)
    expect(page.locator(".agent")).to_have_count(3)
    page.keyboard.type("/SHOP")
    expect(page.locator(".name")).to_have_text(["api", "web"])
    page.reload()
    expect(page.locator(".name")).to_have_text(["api", "web"])
    expect(page).to_have_title("(1) panewatch")
    expect(page.locator(".filter-count")).to_contain_text("The filter hides 1 that needs you.")
    page.locator("#filter").fill("nothing like it")
    expect(page.locator("#no-match")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator(".agent")).to_have_count(3)
    page.goto(f"{served.url}/?filter=state:idle")
    expect(page.locator(".name")).to_have_text(["web"])


def test_one_repository_is_chosen_chips_add_to_it_and_back_undoes_each_step(page, served):
    composed, decomposed = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
    served.publish(
        agent("a", repository="api"),
        agent("b", "idle", repository="api"),
        agent("c", "testing", repository="api"),
        agent("api-docs", "idle", repository="shop-api"),
        agent("mac", cwd=f"/x/{decomposed}"),
        agent("pc", repository=composed),
    )
    page.goto(served.url)
    names, count = page.locator(".name"), page.locator("#count")
    page.get_by_label("Repository").select_option("api")
    expect(names).to_have_text(["a", "c", "b"])
    button(page, "1 idle").click()
    button(page, "1 working").click()
    expect(names).to_have_text(["a", "b"])
    expect(count).to_have_text("2 of 6 agents")
    expect(page).to_have_url(f"{served.url}/?repository=api&state=idle&state=working")
    page.locator("#filter").press_sequentially("nothing")
    expect(count).to_have_text("0 of 6 agents")
    for before in (["a", "b"], ["b"], ["a", "c", "b"], ["a", "c", "mac", "pc", "api-docs", "b"]):
        page.go_back()
        expect(names).to_have_text(before)
    expect(page.get_by_label("Repository")).to_have_value("")

    for query in (f"filter={composed}", f"filter={decomposed}", f"repository={decomposed}"):
        page.goto(f"{served.url}/?{query}")
        expect(names).to_have_text(["mac", "pc"])


def test_the_theme_follows_the_system_until_it_is_switched(page, served):
    served.publish(agent("a"), agent("b"))
    page.goto(served.url)
    expect(page.locator(".agent")).to_have_count(2)
    light, dark = "rgb(245, 246, 248)", "rgb(15, 17, 22)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.locator("#theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)


def test_an_empty_fleet_and_stale_data_say_so(page, served):
    served.publish(servers={"/tmp/<b>": "up"})
    page.goto(served.url)
    expect(page.locator("#watching")).to_have_text("Watching tmux at /tmp/<b>.")
    expect(page.locator("#empty")).to_be_visible()
    served.publish(agent("a"), servers={"/tmp/<b>": "hung"})
    expect(page.locator("#notice")).to_contain_text("tmux does not answer at /tmp/<b>.")
    expect(page).to_have_title("(stale) panewatch")
    expect(page.locator("#headline")).to_have_text("Last known state")
    expect(page.locator("#empty")).to_be_hidden()
    page.add_init_script(_NOTE_WHAT_IS_SHOWN)
    page.reload()
    expect(page.locator(".name")).to_have_text(["a"])
    assert page.evaluate("[...shown].filter((each) => each.includes(','))") == ["Stale,a"]


def test_a_socket_that_dies_silently_counts_as_lost_though_http_works(page, served):
    alive = []

    def relay(socket):
        alive.append(socket)
        socket.connect_to_server().on_message(lambda message: socket in alive and socket.send(message))

    page.add_init_script(_NOTE_WHAT_IS_SHOWN)
    page.route_web_socket("**/ws", relay)
    served.publish(agent("a"), agent("b"))
    page.goto(served.url)
    expect(page.locator(".name")).to_have_text(["a", "b"])
    alive.clear()
    served.publish(agent("b"), agent("c"))
    expect(page.locator("#link, .name")).to_have_text(["Live", "b", "c"])
    assert page.evaluate("[...shown].slice(-3)") == ["Live,a,b", "Offline,a,b", "Live,b,c"]
    expect(page.locator("#notice")).to_be_hidden()


def test_a_phone_that_wakes_shows_nothing_as_live_until_it_has_heard_again(page, site):
    page.clock.install()
    site.publish(asking_to_run("a"))
    site.open(page)
    expect(button(page, "Yes, once")).to_be_enabled()
    with site.served.frozen():
        pages.stop_the_clock(page)
        # In a sleep the wall clock goes on, and no timer runs.
        page.clock.set_system_time(time.time() + 3600)
        wake = "document.dispatchEvent(new Event('visibilitychange')), document.getElementById('link').textContent"
        assert page.evaluate(wake) == "Offline"
        expect(button(page, "Yes, once")).to_be_disabled()
        site.publish(agent("b"))
    page.clock.resume()
    expect(page.locator("#link, .name")).to_have_text(["Live", "b"])


def test_escalations_are_grouped_below_the_needs_and_dismissed_in_place(page, site):
    site.suspended = True
    site.escalations = [escalation(number, "undelivered", "<i>a") for number in range(10)]
    site.escalations += [escalation(10, "approval", "b", can_clear=False), escalation(11, "error", "b")]
    site.publish(asking_to_run("b"))
    site.open(page, signed_in=False)
    lines = page.locator(".escalation summary")
    expect(lines).to_have_text(["Summary of undelivered. ×10 <i>a", "Summary of approval. b"])
    expect(page.locator("h2:visible")).to_have_text(["Needs you 1", "From the supervisor 11"])
    expect(page.locator("#escalations .footnote")).to_contain_text("panewatch scan --url URL --clear")
    expect(page).to_have_title("(12) panewatch")
    expect(page.locator("#notice")).to_contain_text("The supervisor is suspended")

    site.open(page)
    lines.first.click()
    third = page.locator(".escalation li", has_text="Text <b>2</b>")
    button(third, "Dismiss").click()
    expect(third).to_have_count(0)
    button(page, "Dismiss all 9").click()
    expect(lines).to_have_text(["Summary of approval. b"])
    expect(page.locator("#escalations button")).to_have_count(0)


def test_a_change_among_a_thousand_touches_only_its_own_row(page, site):
    fleet = [agent(f"agent-{number}") for number in range(500)] + [finished(f"done-{number}") for number in range(500)]
    site.publish(*fleet)
    site.open(page)
    expect(page.locator(".group .count")).to_have_text(["500", "500"])
    expect(page.locator(".agent")).to_have_count(55)
    page.evaluate("""() => {
        window.touched = new Set();
        const note = ({ target }) =>
            touched.add((target.closest ? target : target.parentElement)?.closest(".agent")?.dataset.name);
        new MutationObserver((changes) => changes.forEach(note)).observe(
            document.querySelector("[data-group=busy] .list"),
            { subtree: true, childList: true, characterData: true, attributes: true },
        );
    }""")
    site.publish(*fleet[:45], agent("agent-45", "testing"), *fleet[46:])
    expect(row(page, "agent-45").locator(".state")).to_have_text("testing")
    near_the_screen = {f"agent-{number}" for number in range(30)}
    assert set(page.evaluate("[...touched]")) - near_the_screen == {"agent-45"}


def test_a_key_in_the_filter_draws_the_rows_in_sight_at_once_and_the_others_after_a_pause(page, served):
    served.publish(*(agent(f"{team}-{number}") for team in ("api", "web") for number in range(100)))
    page.goto(served.url)
    expect(page.locator(".agent")).to_have_count(50)
    rows = page.evaluate("""async () => {
        const box = Object.assign(document.querySelector("#filter"), { value: "web-" });
        box.dispatchEvent(new Event("input", { bubbles: true }));
        await null; // The browser paints only after this.
        return [...document.querySelectorAll(".agent")].map((row) => ({
            isInSight: row.getBoundingClientRect().top < innerHeight,
            isWhole: row.querySelector(".state") !== null,
        }));
    }""")
    assert {each["isWhole"] for each in rows if each["isInSight"]} == {True}
    assert rows[-1] == {"isInSight": False, "isWhole": False}
    expect(page.locator(".agent[data-name^=web-] .state")).to_have_count(50)


def test_a_small_fleet_is_drawn_whole_below_the_fold(page, served):
    served.publish(*(agent(f"agent-{number}") for number in range(40)))
    page.goto(served.url)
    expect(row(page, "agent-39").locator(".strip")).to_have_attribute("aria-label", re.compile("working"))
    expect(row(page, "agent-39")).to_have_css("content-visibility", "visible")


def test_a_thousand_agents_take_few_requests(page, served):
    asked = []
    page.on("request", lambda request: "api/transitions" in request.url and asked.append(request.url))
    served.transitions["agent-99"] = [
        Transition(1.0, State.TESTING, None),
        Transition(time.time(), State.WORKING, None),
    ]
    served.publish(*(agent(f"agent-{number}", since=time.time()) for number in range(1000)))
    page.goto(served.url)
    expect(page.locator(".agent")).to_have_count(50)
    button(page, "Show 50 more of 950").click()
    row(page, "agent-99").scroll_into_view_if_needed()
    expect(row(page, "agent-99").locator(".strip")).to_have_attribute("aria-label", re.compile("testing"))
    assert len(asked) <= 6 and sum(url.count("agent=") for url in asked) < 100


def test_a_row_says_until_when_it_sleeps_and_how_to_open_a_background_session(page, served):
    served.publish(
        agent("nightly", "idle", wakes_at=time.time() + 1500, place=NOWHERE, open_command="claude attach 1a")
    )
    page.goto(served.url)
    expect(row(page, "nightly").locator(".detail")).to_have_text(re.compile(r"until .*\d:\d\d"))
    expect(row(page, "nightly").locator(".where")).to_contain_text("background")
    assert copied_by(page, row(page, "nightly").locator(".copy")) == "claude attach 1a"
