"""Says where Claude Code keeps its conversations."""

import re
from collections.abc import Sequence
from pathlib import Path

from panewatch.clients.claude import transcript
from panewatch.clients.file_log import FileLog, Search
from panewatch.clients.log import Header

_LONGEST_FOLDER_NAME = 200
_SUBAGENT = re.compile(r"/([^/]+)/subagents/(?:workflows/[^/]+/)?[^/]+$")


class ClaudeLog(FileLog):
    folder_variable = "CLAUDE_CONFIG_DIR"
    folder_in_home = ".claude"

    def transcripts(self, folder: Path, cwd: str, session_id: str | None) -> Sequence[Search]:
        projects = folder / "projects"
        # The client counts in UTF-16 units, so an emoji becomes two dashes.
        name = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", cwd)
        if len(name) > _LONGEST_FOLDER_NAME:
            name = name[:_LONGEST_FOLDER_NAME] + "*"
        if session_id:
            return Search(projects, f"{name}/{session_id}.jsonl"), Search(projects, f"*/{session_id}.jsonl")
        return (Search(projects, f"{name}/*.jsonl", unless="agent-*"),)

    def subagent_transcripts(self, transcript: Path, session_id: str) -> Sequence[Search]:
        own = transcript.with_suffix("") / "subagents"
        return (
            Search(own, "*.jsonl"),
            Search(own, "workflows/*/agent-*.jsonl"),
            Search(transcript.parent, "agent-*.jsonl", shared=True),
        )

    def all_transcripts(self, folder: Path) -> Sequence[Search]:
        # A few versions of 2025 wrote under ~/.config.
        folders = (folder, folder.parent / ".config" / "claude") if folder.name == ".claude" else (folder,)
        return [Search(each / "projects", "*.jsonl", unless="*/tool-results/*") for each in folders]

    def owner(self, location: str) -> Header:
        """Its place tells, except for a subagent's file of the kind that lies beside the conversations."""
        if in_subagents := _SUBAGENT.search(location):
            return Header(session_id=Path(location).stem, parent_id=in_subagents[1])
        name = Path(location).stem
        return super().owner(location) if name.startswith("agent-") else Header(session_id=name)

    def read_header(self, path: Path, head: bytes) -> Header | None:
        return transcript.read_header(path, head)

    read_record = staticmethod(transcript.read_record)


LOG = ClaudeLog
