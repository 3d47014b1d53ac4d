"""How a command finds the agent that a person means."""

import unicodedata

import pytest

from panewatch.cli.naming import find_agent, find_target
from panewatch.cli.present import Present
from panewatch.errors import UserError
from panewatch.model import Place, Snapshot
from panewatch.server.view import health_of, views_of
from tests.web.served import agent


def at(pane, socket="/tmp/a.sock"):
    return Place(socket, "s", "w", pane)


AGENTS = (
    agent("api", "waiting", "plan", place=at("%1"), cwd="/src/shop/backend", title="Reset the staging database"),
    agent("api-2", place=at("%2"), cwd="/src/blog/backend", title="Tidy the api, 100%9 of deadbeef0123", alias="0"),
    agent("billing", place=at("%3"), cwd=unicodedata.normalize("NFD", "/src/café"), title="Add invoices"),
    agent("earlier", "exited", "quit", place=at("%3"), cwd="/src/old"),
    agent("docs", place=at("%2", "/tmp/b.sock"), cwd="/src/site", title="Explain biling errors"),
)
SNAPSHOT = Snapshot(agents={each.name: each for each in AGENTS})
PRESENT = Present(views_of(SNAPSHOT), health_of(SNAPSHOT, 0, 1), SNAPSHOT)
MEANT = {
    "API": "api",
    "0": "api-2",
    "%1": "api",
    "%3": "billing",
    "STAGING data": "api",
    "CAFÉ": "billing",
    "blog/backend/": "api-2",
    "invoice": "billing",
}


@pytest.mark.parametrize("to_type", [False, True])
@pytest.mark.parametrize(("wanted", "name"), MEANT.items())
def test_a_name_a_pane_or_a_part_finds_one_agent(wanted, name, to_type):
    assert find_agent(None, PRESENT, wanted, to_type=to_type).name == name


@pytest.mark.parametrize(("wanted", "names"), [("backend", "api, api-2"), ("%2", "api-2, docs"), ("the", "api, api-2")])
def test_what_fits_several_lists_them(wanted, names):
    with pytest.raises(UserError, match=f"several agents. Use one of: {names}.$"):
        find_agent(None, PRESENT, wanted)


@pytest.mark.parametrize("wanted", ["", " ", "src", "%9", "deadbeef0123", ".*", "nobody"])
def test_what_fits_none_lists_all(wanted):
    with pytest.raises(UserError, match=r"Use one of: api, api-2, billing, docs, earlier\.$"):
        find_agent(None, PRESENT, wanted)


@pytest.mark.parametrize(("wanted", "shown"), [("biling", "docs"), ("voice", "billing"), ("ca", "billing")])
def test_a_slip_or_a_scrap_is_enough_to_look_but_not_to_type(wanted, shown):
    assert find_agent(None, PRESENT, wanted).name == shown
    with pytest.raises(UserError, match="billing"):
        find_agent(None, PRESENT, wanted, to_type=True)


def test_a_target_may_be_a_needs_id():
    assert find_target(None, PRESENT, AGENTS[0].need.id).name == "api"
    with pytest.raises(UserError, match="neither an open need nor an agent"):
        find_target(None, PRESENT, "deadbeef0123")
