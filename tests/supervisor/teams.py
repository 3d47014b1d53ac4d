"""Simulated teams whose agents have the same names."""

import re

from tests.supervisor.supervised import Supervised

_PASTED = re.compile(r"\x1b\[200~(.*?) \[pw:\w{8}\]\x1b\[201~(\r?)", re.DOTALL)


def start_team(puppets, session, names, repository=None):
    """Each has a window of its name. The puppet itself is called `session/name`, to keep its keys apart."""
    folder = puppets.folder / "projects" / (repository or session)
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    (folder / ".git/HEAD").write_text("ref: refs/heads/main\n")
    team = puppets.start_many(names, session, folder)
    for puppet in team:
        puppet.name = f"{session}/{puppet.name}"
    return team


def pasted(puppets, only_entered=True):
    """By puppet, the messages that it was sent. Nothing else may have been typed."""
    typed = dict(puppets.typed)
    assert not {name: rest for name, keys in typed.items() if (rest := _PASTED.sub("", keys).strip("\r"))}
    found = {
        name: [text for text, enter in _PASTED.findall(keys) if enter or not only_entered]
        for name, keys in typed.items()
    }
    return {name: texts for name, texts in found.items() if texts}


def supervised(puppets, config="", mode="act", *args):
    """Not yet started."""
    return Supervised(puppets.folder / "exporter", puppets.tmux.socket, puppets.claude_dir, config, mode, *args)


def until_read(exporter, count):
    exporter.until(lambda scrape: len(scrape.select("panewatch_agent_turns_total")) == count)
    exporter.rounds_pass(1)
