"""Whom a name means, where several teams have an agent of that name."""

import shutil
import sqlite3
import time
from collections import Counter
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from panewatch.config.supervision import Supervision
from panewatch.model import Place, Said, State
from panewatch.storage.supervisor_store import SupervisorStore
from panewatch.supervisor import escalations
from panewatch.supervisor.directory import Directory, names_of
from panewatch.supervisor.known_agents import KEPT_SECONDS, KnownAgents
from panewatch.supervisor.message_receiver import MessageReceiver
from panewatch.supervisor.messages import Messages
from panewatch.supervisor.waits import blocked
from tests.supervisor.builders import agent, snapshot
from tests.supervisor.teams import pasted, start_team, supervised, until_read
from tests.support.waiting import until


def member(session, name, repository=None, socket="/none", **fields):
    shared, _, number = name.rpartition("-")
    known = {"id": f"{session}/{name}", "shared_name": shared * number.isdigit(), "last_activity": 1.0}
    place = Place(socket, session, name, "%1")
    return agent(name, place=place, repository=session if repository is None else repository, **known | fields)


def exited(each):
    return replace(each, state=State.EXITED, pid=None)


SHOP = SHOP_PLANNER, SHOP_BUILDER = member("shop", "planner"), member("shop", "builder-2")
BLOG = BLOG_PLANNER, BLOG_BUILDER = member("blog", "planner-2"), member("blog", "builder")
LONER = member("loner", "loner")


class Office:
    """The receiver and the queue over a fleet that a test makes up."""

    def __init__(self, home):
        self.store = SupervisorStore(home, "act")
        self.messages, self.config = Messages(self.store, Counter()), Supervision()

    def configure(self, **table):
        self.config = msgspec.convert(table, Supervision)

    def see(self, *agents, later=0):
        known = KnownAgents(self.store)
        known.record(fleet := snapshot(*agents), time.time() + later)
        self.directory = Directory(fleet, self.config, known.called)
        return self

    def say(self, sender, text):
        before = len(self.messages.where("1"))
        said = Said(sender, "answer", text, time.time(), str(time.monotonic_ns()))
        MessageReceiver(self.messages, self.config).from_agent(said, self.directory, time.time())
        return self.messages.where("1")[before:]

    def reader(self, message):
        return (found := self.directory.recipient_of(message)) and found.id

    def outcome(self, sender, text):
        """Who is to get it, or else why nobody is."""
        queued = [self.reader(each) for each in self.say(sender, text) if each.status == "queued"]
        return queued or [each.reason for each in escalations.open_escalations(self.store)][-1]


@pytest.fixture
def office(home):
    office = Office(home)
    yield office
    office.store.close()


@pytest.mark.parametrize(
    ("others", "sender", "head", "expected"),
    [
        ([], SHOP_PLANNER, "@PLANNER → @BUILDER", ["shop/builder-2"]),
        ([], BLOG_PLANNER, "@PLANNER → @BUILDER", ["blog/builder"]),
        ([], BLOG_PLANNER, "@PLANNER-2 → @BUILDER-2", ["shop/builder-2"]),
        ([], BLOG_PLANNER, "@BLOG.PLANNER → @SHOP.PLANNER", ["shop/planner"]),
        ([], BLOG_PLANNER, "@PLANNER-2 → @PLANNER", ["shop/planner"]),
        ([], SHOP_PLANNER, "@PLANNER → @BUILDER, @BUILDER-2, @SHOP.BUILDER", ["shop/builder-2"]),
        ([], LONER, "@LONER → @BUILDER", "ambiguous_recipient"),
        ([], LONER, "@LONER → @BUILDER-1", ["blog/builder"]),
        ([], SHOP_PLANNER, "@PLANNER → @LONER", ["loner/loner"]),
        ([], member("qa", "qa", "shop"), "@QA → @BUILDER", ["shop/builder-2"]),
        ([], member("blog", "qa", "shop"), "@QA → @BUILDER", ["blog/builder"]),
        ([], member("shop", "qa", "", socket="/other"), "@QA → @BUILDER", "ambiguous_recipient"),
        ([member("shop", "builder-3")], SHOP_PLANNER, "@PLANNER → @BUILDER", "ambiguous_recipient"),
        ([member("shop", "builder-3", "api")], SHOP_PLANNER, "@PLANNER → @BUILDER", ["shop/builder-2"]),
        ([exited(member("shop", "builder-3"))], SHOP_PLANNER, "@PLANNER → @BUILDER", ["shop/builder-2"]),
        ([exited(SHOP_BUILDER)], SHOP_PLANNER, "@PLANNER → @BUILDER", ["shop/builder-2"]),
        ([member("0", "api", alias="0")], SHOP_PLANNER, "@PLANNER → @0", ["0/api"]),
        ([], member("0", "api", alias="0"), "@0 → @LONER", ["loner/loner"]),
        ([], SHOP_PLANNER, "@PLANNER → @ALL", ["shop/builder-2"]),
        ([], SHOP_PLANNER, "@PLANNER → @ALL, @LONER, @BUILDER", ["loner/loner", "shop/builder-2"]),
        ([], member("qa", "qa", "blog"), "@QA → @ALL", ["blog/planner-2", "blog/builder"]),
        ([], LONER, "@LONER → @ALL", "ambiguous_recipient"),
        ([exited(SHOP_BUILDER)], SHOP_PLANNER, "@PLANNER → @ALL", "unknown_recipient"),
    ],
)
def test_whom_a_name_means(office, others, sender, head, expected):
    assert office.see(*SHOP, *BLOG, LONER, sender, *others).outcome(sender, f"{head}: hello") == expected


def test_where_no_teams_share_a_name_an_agent_on_its_own_reaches_all(office):
    assert office.see(*SHOP, LONER).outcome(LONER, "@LONER → @ALL: hello") == ["shop/planner", "shop/builder-2"]


def test_a_reply_to_the_name_in_a_message_reaches_its_writer(office):
    fleet = [*SHOP, *BLOG, LONER, member("blog", "builder-3"), member("my site!", "planner-3")]
    fleet += [member("shop", "planner-4", socket="/other"), member("qa", "qa", "shop")]
    office.see(*fleet)
    for writer in fleet:
        for reader in (each for each in fleet if each is not writer):
            name = office.directory.name_for(reader, writer)
            [message] = office.say(writer, f"@{writer.plain_name} → @{name}: hello")
            signature, _, called = message.text.partition(":")[0].split()
            [reply] = office.say(reader, f"{called} → {signature}: thanks")
            assert (office.reader(message), office.reader(reply)) == (reader.id, writer.id), (message, reply)
            assert called[1:].casefold() in names_of(reader)


def test_a_name_that_has_left_the_team_is_not_taken_for_another_teams(office):
    office.see(*SHOP, *BLOG).see(SHOP_PLANNER, *BLOG)
    assert office.outcome(SHOP_PLANNER, "@PLANNER → @BUILDER: hello") == "ambiguous_recipient"
    assert "could mean builder-1 (in blog)" in escalations.open_escalations(office.store)[0].text
    office.see(SHOP_PLANNER, *BLOG, later=KEPT_SECONDS + 1)
    assert office.outcome(SHOP_PLANNER, "@PLANNER → @BUILDER: hello") == ["blog/builder"]


WAITED_FOR = member("shop", "builder", session_id="its own")


@pytest.mark.parametrize(
    ("then", "reader"),
    [
        ([replace(WAITED_FOR, name="maker"), BLOG_BUILDER], "shop/builder"),
        ([BLOG_BUILDER], None),
        ([member("blog", "builder", "shop")], None),
        ([member("shop", "builder", "blog", id="of another repository")], None),
        ([member("shop", "builder", id="on another server", socket="/other")], None),
        ([BLOG_BUILDER, SHOP_BUILDER], "shop/builder-2"),
        ([exited(WAITED_FOR), SHOP_BUILDER], "shop/builder-2"),
        ([SHOP_BUILDER, member("shop", "builder-3")], None),
        ([BLOG_BUILDER, member("elsewhere", "resumed", session_id="its own")], "elsewhere/resumed"),
    ],
)
def test_who_gets_a_message_whose_recipient_changed_while_it_waited(office, then, reader):
    [message] = office.see(SHOP_PLANNER, WAITED_FOR).say(SHOP_PLANNER, "@PLANNER → @BUILDER: hello")
    assert office.see(SHOP_PLANNER, *then).reader(message) == reader


def test_a_message_to_one_of_two_twins_in_a_team_does_not_pass_to_the_other(office):
    [message] = office.see(*SHOP, WAITED_FOR).say(SHOP_PLANNER, "@PLANNER → @BUILDER-1: hello")
    assert (office.reader(message), office.see(*SHOP).reader(message)) == ("shop/builder", None)


@pytest.mark.parametrize(
    "started", [SHOP_BUILDER, member("builder", "builder-2"), member("other", "builder-2", cwd="/srv/shop")]
)
def test_a_message_waits_for_the_teams_own_member(office, started):
    office.configure(agents=[{"name": "builder", "session": "shop", "dir": "/srv/shop/"}])
    [message] = office.see(SHOP_PLANNER, *BLOG).say(SHOP_PLANNER, "@PLANNER → @BUILDER: hello")
    assert (message.status, office.reader(message)) == ("queued", None)
    assert office.outcome(BLOG_PLANNER, "@PLANNER → @BUILDER: hello") == ["blog/builder"]
    assert office.see(SHOP_PLANNER, *BLOG, started).reader(message) == started.id


@pytest.mark.parametrize(
    ("route", "held"),
    [
        ({"to": "builder"}, [True, True]),
        ({"from": "planner"}, [True, True]),
        ({"to": "builder-2"}, [True, False]),
        ({"to": "blog.builder"}, [False, True]),
        ({"from": "shop.*"}, [True, False]),
        ({"from": "shop*"}, [False, False]),
        ({"from": "shop*, blog.planner"}, [False, True]),
        ({"to": "builder-1"}, [False, True]),
        ({"to": "builder-*"}, [True, False]),
    ],
)
def test_routes(office, route, held):
    office.configure(routes=[route])
    office.see(*SHOP, *BLOG)
    sent = [office.say(each, "@PLANNER → @BUILDER: hello")[0] for each in (SHOP_PLANNER, BLOG_PLANNER)]
    assert [each.status == "needs_approval" for each in sent] == held


@pytest.mark.parametrize(("to", "limit"), [("BUILDER", 10), ("ALL", 3)])
def test_one_teams_storm_does_not_silence_another(office, to, limit):
    office.see(*SHOP, *BLOG)
    for planner in (SHOP_PLANNER, BLOG_PLANNER):
        sent = [office.say(planner, f"@PLANNER → @{to}: hello")[0].status for _ in range(limit + 1)]
        assert sent == [*["queued"] * limit, "refused"]


def test_each_name_of_an_agent_counts_towards_one_limit(office):
    office.configure(rate_limit=2)
    office.see(*SHOP, *BLOG)
    sent = [office.say(SHOP_PLANNER, f"@PLANNER → @{to}: hi")[0] for to in ("BUILDER", "BUILDER-2", "SHOP.BUILDER")]
    assert [each.status for each in sent] == ["queued", "queued", "refused"]


def test_only_its_own_builder_ends_a_planners_wait(office):
    def waits():
        return blocked(office.messages.where("awaited"), office.directory, office.config, time.time() + 120)

    office.see(*SHOP, *BLOG)
    for planner in (SHOP_PLANNER, BLOG_PLANNER):
        office.messages.move(office.say(planner, "@PLANNER → @BUILDER: build it")[0], "delivered")
    assert waits() == {"planner": {"builder-2"}, "planner-2": {"builder"}}
    office.see(SHOP_PLANNER, replace(SHOP_BUILDER, name="maker", shared_name=""), *BLOG)
    office.say(BLOG_BUILDER, "@BUILDER → @PLANNER: done")
    assert waits() == {"planner": {"maker"}}


def test_open_messages_of_the_released_format_find_their_own_team(home):
    shutil.copytree(Path(__file__).parents[1] / "released/b92f2da/state", home, dirs_exist_ok=True)
    database = sqlite3.connect(home / "supervisor.db", isolation_level=None)
    for status in ("needs_approval", "queued", "typed", "entered"):
        row = (
            status,
            "act",
            "direct",
            "planner",
            "builder",
            "@PLANNER → @BUILDER: hi",
            "0123abcd",
            0,
            1.0,
            status,
            2.0,
            1,
            7,
        )
        database.execute(f"INSERT INTO messages VALUES (NULL{', ?' * 13})", row)
    before = database.execute("SELECT * FROM messages").fetchall()
    database.close()
    office = Office(home).see(*SHOP, *BLOG, api := member("api", "api"))
    messages = office.messages.open()
    assert [msgspec.structs.astuple(each)[:14] for each in messages] == before
    # What was typed before the upgrade went to whoever had the bare name.
    readers = [api.id, *["shop/builder-2"] * 2, *["blog/builder"] * 2]
    assert [office.reader(each) for each in messages] == readers
    assert len(office.messages.awaited_by(SHOP_PLANNER)) == 4 and (home / "supervisor.db.v1.backup").exists()
    office.store.close()


def test_two_teams_through_a_real_exporter(simulation, tmux):
    shop_planner, shop_builder = start_team(simulation, "shop", ["planner", "builder"])
    blog_planner, blog_builder = start_team(simulation, "blog", ["planner", "builder"])
    [loner] = start_team(simulation, "loner", ["loner"])

    def until_got(*counts):
        until(
            lambda: [len(pasted(simulation).get(each.name, ())) for each in simulation.agents] == [*counts],
            "the messages",
        )

    with supervised(simulation) as exporter:
        until_read(exporter, 5)
        shop_planner.answer("@PLANNER → @BUILDER: for shop\n@PLANNER → @BLOG.BUILDER: across")
        until_got(0, 1, 0, 1, 0)
        blog_planner.answer("@PLANNER → @ALL: for blog")
        blog_builder.answer("@BUILDER → @PLANNER-1: back")
        loner.answer("@LONER → @BUILDER: for whom?")
        until_got(1, 1, 0, 2, 0)
        assert until(lambda: exporter.escalated("ambiguous_recipient"))[0]["agents"] == ["loner"]

        # Both ends are renamed while it waits, and another team's newcomer takes the recipient's name.
        exporter.until(lambda scrape: scrape.value("panewatch_supervisor_deliveries_total", outcome="delivered") == 4)
        tmux("copy-mode", "-t", shop_builder.pane.id)
        shop_planner.answer("@PLANNER → @BUILDER: held")
        exporter.until_audited("builder", "message", "held", "copy mode")
        tmux("rename-window", "-t", shop_planner.pane.id, "lead")
        tmux("rename-window", "-t", shop_builder.pane.id, "maker")
        exporter.until(lambda scrape: {"lead", "maker"} <= scrape.states.keys())
        start_team(simulation, "wiki", ["builder"])
        exporter.until_state("builder", "idle")
        exporter.crash_and_restart()
        tmux("copy-mode", "-q", "-t", shop_builder.pane.id)
        exporter.until_audited("maker", "message", "delivered")
    assert pasted(simulation) == {
        "shop/planner": ["@BUILDER-2 → @PLANNER: back"],
        "shop/builder": ["@PLANNER → @BUILDER: for shop", "@LEAD → @MAKER: held"],
        "blog/builder": ["@PLANNER-1 → @BUILDER: across", "@PLANNER → @BUILDER: for blog"],
    }
    assert "Traceback" not in exporter.log.read_text()
