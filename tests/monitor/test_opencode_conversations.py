"""All OpenCode agents share one database. Each must get its own conversation there, or none."""

import pytest

from tests.support.opencode_database import OpenCodeDatabase
from tests.support.recordings import RECORDINGS

WELCOME, IN_CONVERSATION = (
    (RECORDINGS / "opencode/1.19.5" / name / "screen.txt").read_text().strip("\n") for name in ("turns-01", "turns-15")
)


@pytest.fixture
def database(watch, home):
    made = OpenCodeDatabase(home / "opencode")
    watch.start(client_dirs={"opencode": str(made.folder)})
    return made


@pytest.fixture
def pair(watch, home, database):
    clients = [watch.client(name, program="opencode", cwd=home / "shop") for name in ("one", "two")]
    for client in clients:
        watch.tmux("resize-window", "-t", client.pane, "-x", "121", "-y", "40")
        show(client, WELCOME, "OpenCode")
    watch.until_state("one", "idle")
    watch.until_state("two", "idle")
    return clients


def show(client, screen, title):
    client.show(f"\x1b]2;{title}\x07{screen}")


def converse(client, database, title, shown=None):
    session = database.session(client.cwd, title)
    database.turn(session)
    show(client, IN_CONVERSATION, shown or f"OC | {title}")
    return session


def until_bound(watch, name, session):
    return watch.until(name, lambda agent: agent.session_id == session)


def test_two_that_begin_at_once_are_told_apart_by_their_titles(watch, database, pair):
    long = "Fix the cart's totals, and then the taxes too"
    sessions = [converse(pair[0], database, long, f"OC | {long[:37]}..."), converse(pair[1], database, "Fix it")]
    until_bound(watch, "one", sessions[0])
    until_bound(watch, "two", sessions[1])


@pytest.mark.parametrize("shown", [None, "a title that is not OpenCode's"])
def test_one_at_its_welcome_takes_no_conversation(watch, database, pair, shown):
    one, _ = pair
    until_bound(watch, "one", converse(one, database, "Fix it", shown))
    show(one, WELCOME, "OpenCode")
    watch.until("one", lambda agent: agent.reason is None)
    until_bound(watch, "one", converse(one, database, "Fix it", shown))
    assert watch.until("one", lambda agent: agent.counters.turns == 2)
    assert not watch.step().find("two").session_id


def test_two_that_cannot_be_told_apart_get_none(watch, database, pair):
    for client in pair:
        converse(client, database, "Fix it")
    for name in ("one", "two"):
        watch.until_state(name, "idle", "interrupted")
    watch.stays("one", lambda agent: not agent.session_id, 1.2)
    assert not watch.step().find("two").session_id


def test_it_follows_a_switch_to_an_older_conversation_and_no_other(watch, database, pair):
    one, _ = pair
    older = database.session(one.cwd, "Last week's")
    first = converse(one, database, "Fix it")
    until_bound(watch, "one", first)
    database.turn(database.session(one.cwd, "Run by a script"))
    watch.stays("one", lambda agent: agent.session_id == first, 1.2)
    database.turn(older)
    show(one, IN_CONVERSATION, "OC | Last week's")
    until_bound(watch, "one", older)


def test_one_that_is_still_starting_takes_no_conversation(watch, database, home):
    client = watch.client("one", program="opencode", cwd=home / "shop")
    database.turn(database.session(client.cwd))
    watch.until("one")
    watch.stays("one", lambda agent: not agent.session_id, 1.2)


def test_it_is_not_given_a_conversation_of_the_same_title_by_one_that_has_exited(watch, database, home):
    client = watch.client("one", program="opencode", cwd=home / "shop")
    watch.tmux("resize-window", "-t", client.pane, "-x", "121", "-y", "40")
    converse(client, database, "Fix it")
    database.turn(database.session(client.cwd, "Fix it"))
    watch.until_state("one", "idle", "interrupted")
    watch.stays("one", lambda agent: not agent.session_id, 1.2)
