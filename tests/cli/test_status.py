import json
import re
import shlex
import subprocess
import sys
import time

import pytest

from panewatch.model import NOWHERE, TOKEN_TYPES, Counters, Place, Progress
from tests.support.exporter import PANEWATCH, panewatch
from tests.support.simulation import Simulation
from tests.support.terminal import Terminal, attached
from tests.support.waiting import free_port
from tests.web.served import HOSTILE_NAMES, agent, serving


@pytest.fixture
def served(home, monkeypatch):
    with serving(home / "state") as serve:
        served = serve()
        monkeypatch.setenv("PANEWATCH_LISTEN", served.settings.listen)
        yield served


@pytest.fixture
def fleet():
    counters = Counters(
        files_written=2, files_read=31, thinking_seconds=75, tokens={"m": dict.fromkeys(TOKEN_TYPES, 300)}
    )
    return (
        agent(
            "guess",
            progress=Progress("estimate", 1),
            counters=Counters(1, 2, files_read=50, commands=9),
            since=time.time() - 90_000,
        ),
        agent("done", "complete"),
        agent(
            "order-export",
            *("waiting", "permission"),
            since=time.time() - 3700,
            progress=Progress("spec", 3 / 7, 3, 4),
            counters=counters,
        ),
    )


def cells(line):
    return re.split(r"\s{2,}", line.strip())


def test_the_table_has_the_most_urgent_first_and_invents_nothing(served, fleet):
    served.publish(*fleet)
    done = panewatch("status")
    heading, first, second, third, _, summary = done.stdout.splitlines()
    assert cells(heading) == ["AGENT", "STATE", "FOR", "PROGRESS", "WRITTEN", "READ", "THINKING", "TOKENS", "PANE"]
    expected = r"order-export\|waiting \(permission\)\|1h [12]m\|43% 3/7 spec\|2\|31\|1m 15s\|1.2K\|order-export %1"
    assert re.fullmatch(expected, "|".join(cells(first)))
    assert cells(second)[:2] + cells(second)[3:] == ["done", "complete", "-", "-", "-", "-", "-", "done %1"]
    assert cells(third) == ["guess", "working", "1d 1h", "12 actions", "1", "50", "0s", "-", "guess %1"]
    assert summary.startswith("1 of 3 needs you.")
    assert (done.returncode, done.stderr) == (0, "")


def test_the_table_names_the_clients_once_there_are_several(served):
    served.publish(agent("a"), agent("b", kind="pi"))
    rows = [cells(line) for line in panewatch("status").stdout.splitlines()[:3]]
    assert [(row[0], row[-2]) for row in rows] == [("AGENT", "CLIENT"), ("a", "claude"), ("b", "pi")]


def test_json_is_the_apis_list(served, fleet):
    served.publish(*fleet)
    assert json.loads(panewatch("status", "--json", "--url", served.url).stdout) == served.request("/api/agents").json


def test_names_stay_text_in_a_terminal(served):
    served.publish(*map(agent, HOSTILE_NAMES), agent("esc\x1b]0;title\x07\x1b[2J\x9bape"))
    shown = panewatch("status").stdout
    assert all(name in shown for name in HOSTILE_NAMES)
    assert not re.search("[\x1b\x07\x9b]", shown + panewatch("status", "--json").stdout)


def test_stale_data_is_marked_in_every_form(served):
    served.publish(agent("a"), servers={"/tmp/s": "hung"})
    assert "tmux does not answer at /tmp/s" in panewatch("status").stdout
    served.publish(agent("a"), age=600)
    assert "out of date" in panewatch("status", "--json").stderr
    assert panewatch("status", "--line").stdout == "stale | 1 busy\n"


def test_watch_follows_changes_fits_a_small_terminal_and_ends_on_ctrl_c(served, fleet, home):
    served.publish(*fleet, *(agent(f"more-{number}", "exited", "quit") for number in range(20)))
    with Terminal(home / "terminal.sock", [*PANEWATCH, "status", "--watch"], size=(64, 12)) as terminal:
        screen = terminal.until_shown("not fit")
        assert "order-export  waiting (permission)" in screen and "43% 3/7 spec" in screen and "PANE" not in screen
        served.publish()
        assert "order-export" not in terminal.until_shown("No agents.")
        terminal.press("C-c")
        assert "Traceback" not in terminal.until_shown("exit 0")


def test_the_line(served, fleet):
    served.publish()
    assert panewatch("status", "--line").stdout == "no agents\n"
    served.publish(
        *fleet, agent("x" * 50, "error", "auth"), agent("c", "stuck", "looping"), agent("d", "stuck", "idle")
    )
    plain = re.sub(r"#\[.*?\]", "", panewatch("status", "--line").stdout)
    assert plain == f" 3 need you: order-export, {'x' * 19}… +1  | 1 busy | 1 done | 1 idle\n"


def test_the_line_keeps_names_as_text_in_a_real_status_bar(served, tmux, home):
    pairs = (("#[bg=red]a##[b]", "#{pid}#S##x###"), ("#(echo ran)%H,#,#}", "日本#"))
    served.publish()
    tmux.session("main")
    tmux("set", "-g", "status-interval", "1")
    tmux("set", "-g", "status-left-length", "100")
    tmux("set", "-g", "status-left", f"#({shlex.join(PANEWATCH)} status --line)")
    with attached(tmux, "main", home / "terminal.sock") as terminal:
        for first, second in pairs:
            served.publish(agent(first, "waiting", "plan"), agent(second, "error", "api"))
            terminal.until_shown(f" 2 need you: {first}, {second} ")


def line_and_imports(*flags):
    command = [sys.executable, "-X", "importtime", "-m", "panewatch", "status", "--line", *map(str, flags)]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stdout, set(re.findall(r"\| +([\w.]+)$", done.stderr, re.M))


@pytest.mark.parametrize("given_by", ["flags", "flags with =", "variables", "the usual file", "a named file"])
def test_the_line_finds_an_exporter_and_its_token_quickly_however_they_are_given(given_by, home, monkeypatch):
    with serving(home / "elsewhere") as serve:
        served = serve(listen="0.0.0.0:3848")
        served.publish()
        address, folder = served.url.removeprefix("http://"), served.settings.state_dir
        config = home / ("named.toml" if given_by == "a named file" else ".config/panewatch/config.toml")
        if given_by.endswith("file"):
            config.parent.mkdir(parents=True, exist_ok=True)
            config.write_text(f'listen = "{address}"\nstate_dir = "{folder}"\n')
        elif given_by == "variables":
            monkeypatch.setenv("PANEWATCH_LISTEN", address)
            monkeypatch.setenv("PANEWATCH_STATE_DIR", str(folder))
        flags = {
            "flags": ["--url", served.url, "--state-dir", folder],
            "flags with =": [f"--url={served.url}/", f"--state-dir={folder}"],
            "a named file": ["--config", config],
        }
        line, loaded = line_and_imports(*flags.get(given_by, []))
    assert line == "no agents\n"
    assert "click" not in loaded


def test_the_line_loads_nothing_heavy(served):
    served.publish()
    _, loaded = line_and_imports()
    assert "panewatch.quick_line" in loaded
    assert not {"click", "msgspec", "http", "json", "typing"} & loaded
    assert not loaded & {"aiohttp", "rich", "psutil", "prometheus_client", "panewatch.monitor"}


def test_with_no_exporter_it_looks_for_itself_and_leaves_nothing(tmux, home):
    with Simulation(tmux, home) as simulation:
        asking, _ = simulation.start("asking"), simulation.start("resting")
        asking.prompt()
        asking.use("Read", "a.py")
        asking.call("Bash", "rm -r build", ask=True)
        flags = [
            "--url",
            f"127.0.0.1:{free_port()}",
            "--tmux-socket",
            tmux.socket,
            "--claude-dir",
            simulation.claude_dir,
        ]
        records = json.loads(panewatch("status", "--json", *flags).stdout)
        states = [(each["name"], each["state"], each["reason"]) for each in records]
        assert states == [("asking", "waiting", "permission"), ("resting", "idle", None)]
        assert records[0]["indicators"]["filesRead"] == 1
        assert "No exporter answers" in panewatch("status", *flags).stdout
    assert not (home / ".local").exists()


def test_a_named_socket_narrows_the_answer_or_is_looked_at(served, home):
    one, two = str(home / "one"), str(home / "two")
    places = {name: Place(socket, "s", "w", "%1") for name, socket in (("a", one), ("b", two))}
    served.publish(*(agent(name, place=place) for name, place in places.items()), servers={one: "up", two: "up"})
    assert [each["name"] for each in json.loads(panewatch("status", "--json", "--tmux-socket", two).stdout)] == ["b"]
    assert panewatch("status", "--json", "--tmux-socket", home / "three").stdout == "[]\n"


def test_a_refusal_is_one_line_and_the_bar_does_not_go_blank(home):
    with serving(home / "elsewhere") as serve:
        done = panewatch("status", "--line", "--url", serve(listen="0.0.0.0:3848").url)
    assert (done.returncode, done.stdout) == (1, "panewatch: no answer\n")
    assert len(done.stderr.splitlines()) == 1 and "--state-dir" in done.stderr


def test_it_says_until_when_an_agent_sleeps_and_how_to_open_one_in_no_pane(served):
    served.publish(agent("nightly", "idle", wakes_at=4102495200, place=NOWHERE, open_command="claude attach 1a2b"))
    row = cells(panewatch("status", env={"TZ": "UTC"}).stdout.splitlines()[1])
    assert (row[1], row[-1]) == ("idle until Jan 01 14:00", "claude attach 1a2b")


def test_an_agent_that_merely_rests_reads_as_idle_and_keeps_its_released_json(served):
    served.publish(agent("resting", "stuck", "idle"), agent("looping", "stuck", "looping"))
    rows = [cells(line)[:2] for line in panewatch("status").stdout.splitlines()[1:3]]
    assert rows == [["looping", "stuck (looping)"], ["resting", "idle"]]
    record = json.loads(panewatch("status", "--json").stdout)[1]
    assert (record["state"], record["reason"], record["isResting"]) == ("stuck", "idle", True)
