"""Many tmux commands in one invocation, their output framed by markers that no pane can guess."""

import secrets
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from panewatch.system.tmux import run_tmux, unescaped

DEADLINE_SECONDS = 3.0
# The last marker shows whether the server escapes `$`.
_END, _END_IF_ESCAPED = "$end", r"\$end"


class Capture(NamedTuple):
    text: str
    title: str
    size: str = ""


class Batch:
    def __init__(self, socket: str) -> None:
        self._socket = socket
        self._script: list[str] = []
        self._marker, self.separator = f"<{secrets.token_hex(8)}>", f"<{secrets.token_hex(4)}>"
        self._parts: dict[str, str] = {}
        self.error = ""

    def add(self, name: str, command: str) -> None:
        self._script += (f"display-message -p '{self._marker}{name}'", command)

    def add_captures(self, panes: Iterable[str], scrollback: Mapping[str, int]) -> None:
        about = f"#{{pane_id}}{self.separator}#{{alternate_on}} #{{pane_width}} #{{pane_height}} #{{pane_title}}"
        for pane in panes:
            start = f" -S -{scrollback[pane]}" if scrollback[pane] else ""
            self._script += (
                f"display-message -p -t {pane} '{self._marker}{about}'",
                f"capture-pane -p -t {pane}{start}",
            )

    def run(self) -> bool:
        """False if the server did not get to the end. A script goes on past a vanished pane, where `;` would not."""
        script = "\n".join([*self._script, f"display-message -p '{self._marker}{_END}'", ""])
        result = run_tmux(self._socket, ["source-file", "-"], stdin=script, timeout=DEADLINE_SECONDS)
        self.error = result.err.partition("\n")[0]
        for part in result.out.split(self._marker)[1:]:
            name, _, text = part.partition("\n")
            self._parts[name] = text
        return self.has(_END) or self.has(_END_IF_ESCAPED)

    def has(self, name: str) -> bool:
        return name in self._parts and (_END in self._parts or _END_IF_ESCAPED in self._parts)

    def part(self, name: str) -> str:
        return self._unescaped(self._parts.get(name, ""))

    def captures(self) -> dict[str, Capture]:
        found = {}
        for name, text in self._parts.items():
            if name.startswith("%") and text:
                pane, _, about = name.partition(self.separator)
                alternate, width, height, title = about.split(" ", 3)
                if alternate == "1" and text.count("\n") > int(height):
                    # What lies above the alternate screen is the shell's old output.
                    text = "\n".join(text.split("\n")[-int(height) - 1 :])
                found[pane] = Capture(text, self._unescaped(title), f"{width}x{height}")
        return found

    def _unescaped(self, text: str) -> str:
        return unescaped(text) if _END_IF_ESCAPED in self._parts else text
