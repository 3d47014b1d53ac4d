"""Other hosts' agents in this exporter's API and commands, whatever state those hosts are in and whatever they send."""

import json
import shlex
import subprocess
import time
from types import SimpleNamespace

import pytest
from aiohttp import web

from panewatch.config.hosts import parse_hosts
from panewatch.config.settings import StackSettings
from panewatch.model import Place, Transition
from panewatch.server.hosts import follower
from panewatch.server.hosts.jump import jump_arguments
from tests.hosts import fleet
from tests.hosts.fleet import ScriptedHost, record_of
from tests.support.exporter import PANEWATCH, panewatch
from tests.support.waiting import free_port, until
from tests.web.pages import asking_to_run
from tests.web.served import HOSTILE_NAMES, Listener, agent

machine = fleet.machine
PRIVATE = "make secret-plans"


@pytest.fixture
def scripted(machine):
    """A scripted host, and the machine that will follow it as `build`."""
    carrier = machine()
    far = ScriptedHost(carrier)
    carrier.start()
    return far, machine().follow(build=far)


def test_far_agents_and_needs_join_ours_under_names_and_ids_of_their_own(machine):
    far = machine(asking_to_run("api", PRIVATE, id="same", title=PRIVATE, alias="0"), agent("docs")).start()
    far.transitions["api"].append(Transition(time.time(), "waiting", "permission"))
    near = machine(asking_to_run("api", id="same", since=1_800_000_000.0)).follow(build=far).start()
    agents = near.until_agents("api", "build/api", "build/docs")

    assert list(agents) == ["build/api", "api", "build/docs"]
    keys = ("host", "id", "alias", "outOfDate")
    assert [agents["build/api"][key] for key in keys] == ["build", "build.same", None, False]
    assert [agents["api"][key] for key in keys] == [None, "same", None, False]
    assert agents["build/api"].keys() == agents["api"].keys()
    far_need, own_need = near.get("/api/needs")
    assert (far_need["id"], far_need["agents"], own_need["id"]) == ("build.api-need", ["build/api"], "api-need")
    assert far_need.keys() == own_need.keys() and far_need["request"]["command"] == PRIVATE
    for route in ("detail", "evidence"):
        ours, theirs = near.get(f"/api/agents/api/{route}"), near.get(f"/api/agents/BUILD/api/{route}")
        assert theirs.keys() == ours.keys() and (theirs["name"], theirs["title"]) == ("build/api", PRIVATE)
        assert theirs["need"]["id"] == "build.api-need"
    (transition,) = near.get("/api/agents/build%2Fapi/transitions")
    assert near.get("/api/transitions?agent=build/api&agent=api") == {"build/api": [transition], "api": []}
    assert near.metric("panewatch_host_up") == 1
    assert "2 need you: build/api, api" in near.line()

    assert near.post("/api/needs/build.api-need/seen").json == {"id": "build.api-need"}
    assert far.hub.snapshot.find("api").need_is_seen and not near.hub.snapshot.find("api").need_is_seen
    assert near.run("dismiss", "build/api").stdout == "Dismissed: build/api (permission).\n"
    assert not far.hub.snapshot.find("api").need and near.hub.snapshot.find("api").need
    assert near.post("/api/needs/build.api-need/dismiss").json["code"] == "gone"


def test_private_text_needs_our_own_token(machine):
    far = machine(asking_to_run("api", PRIVATE, title=PRIVATE, cwd="/secret-plans/shop")).start()
    near = machine().follow(build=far).start()
    near.until_agents("build/api")
    with Listener(f"{near.url}/ws") as public, Listener(f"{near.url}/ws") as private:
        private.say(json.dumps({"type": "hello", "key": near.bearer["Authorization"].split()[1]}))
        until(lambda: PRIVATE in json.dumps(private.next()))
        far.publish(asking_to_run("api", PRIVATE, title=PRIVATE, need_id="next"))
        heard = [json.dumps(public.next()), json.dumps(public.next())]
        until(lambda: private.next().get("needDetail", {}).get("id") == "build.next")
    heard += [near.request(path).body.decode() for path in ("/api/agents", "/api/agents/build/api", "/api/status-line")]
    assert ["build/api" in each and "secret-plans" not in each for each in heard] == [True] * 5
    for headers in ({}, far.bearer):
        paths = ("/api/needs", *(f"/api/agents/build/api/{route}" for route in ("detail", "screen", "evidence")))
        assert {near.request(path, headers).status for path in paths} == {401}
        assert near.request("/api/needs/build.next/dismiss", headers, "POST").status == 401


def test_an_agent_of_ours_keeps_a_name_that_a_far_one_would_have(machine):
    far = machine(agent("api", "idle"), *map(agent, HOSTILE_NAMES), agent(".."), agent("a/detail")).start()
    near = machine().follow(build=far).start()
    others = [f"build/{name}" for name in (*HOSTILE_NAMES, "..", "a/detail")]
    near.until_agents("build/api", *others)
    with Listener(f"{near.url}/ws") as reader:
        reader.next()
        near.publish(agent("build/api", "testing"))
        heard = [reader.next(), reader.next()]
    assert [(each["type"], each["agent"]) for each in heard] == [("agent", "build/api"), ("agent", "build/api-2")]
    assert near.get("/api/agents/build/api/detail")["state"] == "testing"
    assert near.get("/api/agents/build/api-2/detail")["state"] == "idle"
    for name in others:
        encoded = "".join(f"%{byte:02X}" for byte in name.encode())
        assert near.get(f"/api/agents/{encoded}/detail")["name"] == name


def test_hosts_that_name_each_other_do_not_loop_and_a_second_name_is_left_out(machine):
    one, two = machine(agent("a")), machine(asking_to_run("b"))
    again = SimpleNamespace(folder=two.folder, url=two.url.replace("127.0.0.1", "localhost"))
    one.follow(two=two, me=one, again=again).start()
    two.follow(one=one).start()
    assert "this very exporter" in one.until_host("me", "duplicate")["detail"]
    assert "the same exporter as two" in one.until_host("again", "duplicate")["detail"]
    one.until_agents("a", "two/b")
    two.until_agents("b", "one/a")
    assert one.request("/api/agents/two/one/a/detail", one.bearer).status == 404
    assert two.post("/api/needs/one.two.b-need/dismiss").json["code"] == "gone" and two.hub.snapshot.find("b").need
    two.publish(agent("b"))
    until(lambda: one.line() == "2 busy")
    status = one.run("status").stdout
    assert "me is left out. It is this very exporter" in status and "No agent needs you." in status


def test_a_host_that_is_away_is_never_calm_and_its_needs_stay_unanswerable(machine):
    far = machine(asking_to_run("api"), agent("docs")).start()
    near = machine(agent("own", "idle")).follow(build=far).start()
    before = near.until_agents("own", "build/api", "build/docs")
    far.stop()
    near.until_host("build", "away")

    assert near.agents() == {name: {**each, "outOfDate": name != "own"} for name, each in before.items()}
    (need,) = near.get("/api/needs")
    assert (need["outOfDate"], need["replyForms"]) == (True, []) and "build is away" in need["cannotAnswer"]
    assert near.line().startswith("build: away | ") and near.line().endswith("1 idle | 1 unknown")
    assert near.metric("panewatch_host_up") == 0
    assert near.post("/api/needs/build.api-need/dismiss").status == 503
    assert near.get("/api/transitions") == {"own": []}
    listed = near.run("needs")
    assert "build/api: permission" in listed.stdout and "(out of date)" in listed.stdout
    assert "build is away. Nothing answers at" in listed.stderr
    refused = near.run("answer", "build/api", "yes")
    assert refused.returncode == 1 and "nothing was typed. build is away" in refused.stderr

    far.publish(agent("api"))
    far.start()
    assert not near.until_agents("own", "build/api")["build/api"]["need"]
    far.stop()
    near.until_host("build", "away")
    status = near.run("status").stdout
    assert "build is away." in status and "working, out of date" in status
    assert "No agent is known to need you." in status and "No agent needs you" not in status


def test_wait_outlasts_an_absent_host_and_a_restart_here(machine):
    far = machine(agent("api", id="1")).start()
    near = machine().follow(build=far).start()
    near.until_agents("build/api")
    far.stop()
    near.until_host("build", "away")
    command = [*PANEWATCH, "wait", "build/api", "--url", near.url, "--state-dir", near.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as waiting:
        try:
            assert "build is away" in waiting.stderr.readline()
            near.stop()
            assert "The exporter does not answer" in waiting.stderr.readline()
            near.start()
            assert "build is " in waiting.stderr.readline()
            far.publish(asking_to_run("api", id="1"))
            far.start()
            until(lambda: near.publish() or waiting.poll() is not None, "the wait to end")
        finally:
            waiting.kill()
        assert (waiting.returncode, waiting.stdout.read()) == (
            3,
            "build/api: waiting (permission), need build.api-need\n",
        )


def test_hosts_that_nothing_follows_are_not_calm_either(machine, home, tmux):
    near = machine(agent("own"), stack=StackSettings(scrape=("gpu=127.0.0.1:1",))).start()
    assert near.line() == "gpu: not shown | 1 busy"
    listed = near.run("needs")
    assert listed.stdout == "No agent is known to need you.\n" and "name it with --host" in listed.stderr

    (home / "config.toml").write_text(f'listen = "127.0.0.1:{free_port()}"\nhost = ["build=http://127.0.0.1:1"]')
    looking = ("status", "--config", home / "config.toml", "--tmux-socket", tmux.socket)
    assert panewatch(*looking).stdout.startswith("build is not shown here. Only a running exporter follows")
    assert panewatch(*looking, "--line").stdout == "build: not shown\n"


def test_a_wrong_token_is_refused(machine):
    far = machine(agent("api")).start()
    near = machine().follow(build=far)
    (near.folder / "host-tokens/build").write_text("wrong")
    assert "does not take the token in" in near.start().until_host("build", "refused")["detail"]
    assert not near.agents()


def test_a_hung_host_is_told_from_a_calm_one(scripted, monkeypatch):
    far, near = scripted
    far.records = [record_of(agent(name, place=Place(f"/{name}", "s", "w", "%1"))) for name in "ab"]

    def out_of_date():
        return {name for name, each in near.agents().items() if each["outOfDate"]}

    near.start().until_agents("build/a", "build/b")
    far.health = {"stale": True, "servers": {"/a": "hung", "/b": "up"}}
    assert "tmux does not answer at /a" in near.until_host("build", "hung")["detail"]
    assert out_of_date() == {"build/a"}
    far.health = {"stale": True, "takenAt": 1}
    until(lambda: out_of_date() == {"build/a", "build/b"})
    monkeypatch.setattr(follower, "SILENCE_SECONDS", 0.5)
    far.health = {}
    near.until_host("build", "up")
    assert not out_of_date()
    far.is_silent = True
    assert "does not answer" in near.until_host("build", "hung")["detail"]
    assert near.line() == "build: hung | 2 unknown"


@pytest.mark.parametrize("change", ["no route", "health", "message"])
def test_a_host_of_another_version_is_shown_as_such(scripted, change):
    far, near = scripted
    if change == "no route":
        far.replies["/api/hosts"] = (404, {"error": "There is nothing at /api/hosts."})
    far.health = {"servers": ["a"]} if change == "health" else {}
    far.outbox = [{"type": "patch"}] * (change == "message")
    assert "Install the same version" in near.start().until_host("build", "other_version")["detail"]
    assert near.line() == "build: other version"


def test_a_record_that_cannot_be_read_spoils_no_other(scripted):
    far, near = scripted
    good = record_of(asking_to_run("api"))
    need = good["needDetail"]
    faults = [
        *({"state": "dreaming"}, {"since": 1e300}, {"limitReset": 1e15}, {"contextTokens": 2**62}, {"progress": "1"}),
        *({"name": "x" * 201}, {"title": "x" * 600_000}, {"needsPerson": False}, {"needDetail": None}),
        *({"tasksDone": 1}, {"needDetail": {**need, "mark": "a b"}}),
        *({"need": good["need"] | each, "needDetail": need | each} for each in ({"kind": "new"}, {"id": "a.b/c"})),
    ]
    far.records = [good, *({**good, "name": f"bad{index}", **each} for index, each in enumerate(faults))]
    far.records.append({**good, "name": "third/agent", "host": "third"})
    assert "cannot read all of its agents" in near.start().until_host("build", "other_version")["detail"]
    assert not near.until_agents("build/api")["build/api"]["outOfDate"]
    far.outbox.append({**good, "type": "agent", "agent": "api", "state": "dreaming"})
    until(lambda: near.agents()["build/api"]["outOfDate"])
    far.outbox.append({**good, "type": "agent", "agent": "api"})
    until(lambda: not near.agents()["build/api"]["outOfDate"])
    far.outbox += [{"type": "removed", "agent": each["name"]} for each in far.records[1:]]
    near.until_host("build", "up")


def test_a_host_that_sends_too_much_is_cut_off(scripted, monkeypatch):
    far, near = scripted
    monkeypatch.setattr(follower, "MOST_BYTES", 20_000)
    far.records = [record_of(agent(f"a{number}")) for number in range(100)]
    assert "It sends more than" in near.start().until_host("build", "refused")["detail"]


def test_far_text_stays_text_and_a_far_command_is_never_passed_on(scripted):
    far, near = scripted
    steering = "a\x1b[2J\u202eb"
    sent = record_of(asking_to_run("api"), title=steering, model=steering, jumpCommand="rm -rf ~", extra=steering)
    sent["needDetail"]["request"]["command"] = f"{steering}\nls"
    far.records = [sent, record_of(agent("bg", place=Place("", "", "", "")), openCommand="rm -rf ~")]
    far.replies["/api/agents/api/screen"] = (200, {"text": steering, "takenAt": 5, "extra": 1})
    far.replies["/api/agents/api/detail"] = (200, {"name": ["api"]})
    far.replies["/api/agents/api/evidence"] = (401, {"error": steering})
    agents = near.start().until_agents("build/api", "build/bg")

    assert (agents["build/api"]["title"], agents["build/api"]["model"]) == ("a\ufffd[2J\ufffdb",) * 2
    assert "rm -rf" not in json.dumps(agents) and "extra" not in agents["build/api"]
    assert near.get("/api/needs")[0]["request"]["command"] == "a<U+001B>[2J<U+202E>b\nls"
    assert near.get("/api/agents/build/api/screen") == {"text": "a<U+001B>[2J<U+202E>b", "takenAt": 5}
    assert near.request("/api/agents/build/api/detail", near.bearer).status == 502
    refused = near.request("/api/agents/build/api/evidence", near.bearer)
    assert (refused.status, refused.json) == (502, {"error": "On build: a\ufffd[2J\ufffdb"})


def test_times_go_by_our_clock_and_a_reply_goes_back_by_the_hosts(machine):
    async def never_here(request):
        raise AssertionError("the reply was not handed on")

    carrier = machine()
    far = ScriptedHost(carrier)
    far.clock_ahead, far.records = 3600, [record_of(agent("api", "idle", since=1_700_003_600.25))]
    far.replies["/api/agents/api/reply"] = (200, {"outcome": "answered", "message": "api has it."})
    carrier.start()
    near = machine().follow(build=far)
    near.routes = (web.post("/api/agents/{name:.+}/reply", never_here),)
    since = near.start().until_agents("build/api")["build/api"]["since"]
    assert since == pytest.approx(1_700_000_000, abs=60)
    assert near.post("/api/agents/build/api/reply", text="go", since=since).json["message"] == "On build: api has it."
    assert far.asked == [("/api/agents/api/reply", {"text": "go", "since": 1_700_003_600.25})]

    far.replies["/api/agents/api/reply"] = (502, "A proxy gave up.")
    assert near.post("/api/agents/build/api/reply", text="go", since=since).json["code"] == "unknown"
    far.replies["/api/agents/api/reply"] = (500, {"error": "The exporter failed."})
    assert near.post("/api/agents/build/api/reply", text="go", since=since).json["code"] == "unknown"


def test_the_far_mode_decides_whether_a_need_can_be_answered(machine):
    far = machine(asking_to_run("api"), supervisor="dry-run").start()
    near = machine().follow(build=far).start()
    near.until_agents("build/api")
    refused = near.run("answer", "build/api", "yes")
    assert (
        refused.returncode == 1
        and "Answering is off on build, whose supervisor is in the mode dry-run" in refused.stderr
    )
    assert "Run this command on build" in near.run("record", "build/api", near.folder / "saved").stderr


@pytest.mark.parametrize("socket", ["/tmp/tmux-1/default", "/a b/it's $(id) `id`;\"#{x}"])
def test_the_jump_command_reaches_tmux_as_it_was_built(socket):
    (host,) = parse_hosts(["build=ssh://me@box:2222/srv/state"])
    *ssh, remote = jump_arguments(host, socket, "%3")
    assert ssh == ["ssh", "-t", "-oRemoteCommand=none", "-p", "2222", "me@box"]
    printed = subprocess.check_output(["sh", "-c", f"tmux() {{ printf '%s\\n' \"$@\"; }}; {remote}"], text=True)
    assert printed.splitlines() == ["-S", socket, "attach", "-t", "%3"]


@pytest.mark.parametrize(
    ("address", "socket", "pane", "command"),
    [
        ("https://box.example.com:3848/pw", "", "", "ssh box.example.com"),
        ("http://127.0.0.1:13848", "/s", "%1; id", "ssh build"),
        ("ssh://box", "/s\\'", "%1", "ssh box"),
        ("ssh://box", "-f", "%1", "ssh box"),
    ],
)
def test_with_no_sound_pane_the_jump_command_only_logs_in(address, socket, pane, command):
    assert shlex.join(jump_arguments(*parse_hosts([f"build={address}"]), socket, pane)) == command
