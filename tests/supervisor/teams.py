"""Simulated teams whose agents have the same names."""

import re

from tests.supervisor.supervised import Supervised

_PASTED = re.compile(r"\x1b\[200~(.*?) \[pw:\w{8}\]\x1b\[201~(\r?)", re.DOTALL)


def start_team(simulation, session, names, repository=None):
    """Each has a window of its name. The simulated agent itself is called `session/name`, to keep its keys apart."""
    folder = simulation.folder / "projects" / (repository or session)
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    (folder / ".git/HEAD").write_text("ref: refs/heads/main\n")
    team = simulation.start_many(names, session, folder)
    for simulated in team:
        simulated.name = f"{session}/{simulated.name}"
    return team


def pasted(simulation, only_entered=True):
    """By simulated agent, the messages that it was sent. Nothing else may have been typed."""
    typed = dict(simulation.typed)
    assert not {name: rest for name, keys in typed.items() if (rest := _PASTED.sub("", keys).strip("\r"))}
    found = {
        name: [text for text, enter in _PASTED.findall(keys) if enter or not only_entered]
        for name, keys in typed.items()
    }
    return {name: texts for name, texts in found.items() if texts}


def supervised(simulation, config="", mode="act", *args):
    """Not yet started."""
    return Supervised(
        simulation.folder / "exporter", simulation.tmux.socket, simulation.claude_dir, config, mode, *args
    )


def until_read(exporter, count):
    exporter.until(lambda scrape: len(scrape.select("panewatch_agent_turns_total")) == count)
    exporter.rounds_pass(1)
