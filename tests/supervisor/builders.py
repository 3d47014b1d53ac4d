from pathlib import Path

from panewatch.model import Action, Agent, Place, Snapshot, State, ToolCall
from tests.support.records import completed

NOW = 1_800_000_000.0
PROJECT = "/srv/demo/shop-api"
RECORDINGS = Path(__file__).parents[1] / "recordings/claude"


def agent(name="builder", state=State.IDLE, **fields):
    defaults = {"kind": "claude", "since": NOW - 1000, "last_activity": NOW - 1000, "cwd": PROJECT, "pid": 7}
    defaults |= {"id": f"id of {name}", "place": Place("/none", "team", name, "%1")}
    return completed(Agent(name=name, state=state, **defaults | fields))


def snapshot(*agents, **fields):
    return Snapshot(taken_at=NOW, agents={each.name.casefold(): each for each in agents}, **fields)


def bash(command, cwd="", **arguments):
    return ToolCall("call", "Bash", Action.COMMAND, command, {"command": command, **arguments}, cwd)


def write(path, content=""):
    return ToolCall("call", "Write", Action.WRITE, str(path), {"file_path": str(path), "content": content})


def read(path):
    return ToolCall("call", "Read", Action.READ, str(path), {"file_path": str(path)})


def screen(name):
    """A capture of a real client: with attributes from screens/, or without from a recording like 2.0.77/basic-01."""
    file = RECORDINGS / name / "screen.txt" if "/" in name else Path(__file__).parent / "screens" / f"{name}.ansi"
    return file.read_text()
