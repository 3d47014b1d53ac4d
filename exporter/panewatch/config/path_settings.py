"""Makes the settings that are paths absolute."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from panewatch.config.paths import expand_path, variables_in
from panewatch.errors import UserError

_PATH_KEYS = ("claude_dir", "state_dir", "rules_dir", "tls_cert", "tls_key")
_KEYS_WITH_PATHS = (*_PATH_KEYS, "tmux_socket", "client_dirs", "specs", "alertmanager_config", "write", "read", "dir")
# Nothing can run without these. A fault in another costs one feature, and is a warning.
_ESSENTIAL = ("config", "state_dir")


class PathSettings:
    """Reads the paths of one origin: the config file, which lies in `folder`, or else a flag or a variable."""

    def __init__(self, origin: str, environ: Mapping[str, str], folder: Path | None = None) -> None:
        self._origin, self._environ, self._folder = origin, environ, folder
        self.warnings: list[str] = []

    def resolved(self, values: Mapping[str, Any]) -> dict[str, Any]:
        resolved = {key: value for key, value in values.items() if key not in _PATH_KEYS}
        resolved |= {key: self.absolute(key, values[key]) for key in _PATH_KEYS if values.get(key)}
        if sockets := values.get("tmux_socket"):
            resolved["tmux_socket"] = list(dict.fromkeys(self.absolute("tmux_socket", path) for path in sockets))
        if folders := values.get("client_dirs"):
            # Of `Codex` and `codex`, the second is the kind's own spelling, so it must come last.
            given = sorted((kind, path) for kind, path in folders.items() if path)
            resolved["client_dirs"] = {kind.lower(): self.absolute(f"client_dirs.{kind}", path) for kind, path in given}
        if specs := values.get("specs"):
            resolved["specs"] = {agent: self._whole_only(f"specs.{agent}", path) for agent, path in specs.items()}
        if file := values.get("stack", {}).get("alertmanager_config"):
            file = self._whole_only("stack.alertmanager_config", file)
            resolved["stack"] = {**values["stack"], "alertmanager_config": file}
        return resolved

    def absolute(self, key: str, path: str) -> str:
        if "\0" in path:
            raise UserError(f"{self._origin}: `{key}` has a null character. Remove it.")
        # A shell has had its turn at a flag, so a `$` further on is part of a name.
        if self._folder or path.startswith(("~", "$")):
            path = self._expanded(key, path)
        return self._joined(path)

    def _whole_only(self, key: str, path: str) -> str:
        """For a setting whose relative paths do not start at the file's folder."""
        return self._expanded(key, path) if path.startswith(("/", "~", "$")) else path

    def _expanded(self, key: str, path: str) -> str:
        subject = f"{self._origin}: `{key}` is {path!r}"
        try:
            expanded = expand_path(path, self._environ)
        except ValueError as error:
            if not os.path.lexists(self._as_written(path)):
                problem = f"{subject}, but {error}. Write the path in full."
                if key in _ESSENTIAL and path.startswith(("~", "$")):
                    raise UserError(problem) from None
                self.warnings.append(problem)
            return self._as_written(path)
        # Earlier releases took `$HOME` for a folder's name, and may have stored history there.
        if variables_in(path) or (path.startswith("~") and path.partition("/")[0] != "~"):
            written = self._as_written(path)
            if os.path.lexists(written):
                self.warnings.append(f"{subject}, and {written} exists, so that is used. Move it to {expanded}.")
                return written
        return expanded

    def _as_written(self, path: str) -> str:
        return self._joined(self._environ["HOME"] + path[1:] if path.startswith("~/") else path)

    def _joined(self, path: str) -> str:
        try:
            return os.path.abspath((self._folder or Path()) / path)
        except FileNotFoundError:
            raise UserError(f"Cannot find {path}: the working directory is gone. Change to another.") from None


def from_command_line(origin: str, path: str) -> str:
    """The absolute form of a path that a flag or a variable gave. An empty one stays empty."""
    key = origin.removeprefix("PANEWATCH_").lstrip("-").replace("-", "_").lower()
    return path and PathSettings(origin, {**os.environ, "HOME": str(Path.home())}).absolute(key, path)


def variables_named(table: Mapping[str, Any]) -> frozenset[str]:
    """Those in the paths of a config file."""

    def paths(value: Any, is_path: bool) -> Iterator[str]:
        if isinstance(value, Mapping):
            for key, each in value.items():
                yield from paths(each, is_path or key in _KEYS_WITH_PATHS)
        elif isinstance(value, list):
            for each in value:
                yield from paths(each, is_path)
        elif is_path and isinstance(value, str):
            yield value

    return frozenset(name for path in paths(table, False) for name in variables_in(path))
