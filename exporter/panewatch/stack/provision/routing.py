"""Fits an Alertmanager config, ours or the person's, to the place where it will run.

Values are replaced where they stand, so that the line numbers in Alertmanager's complaints are the person's own.
"""

import glob
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from panewatch.config.settings import DEFAULT_PORT, Settings
from panewatch.errors import UserError
from panewatch.server.web.tokens import WEBHOOK_FILE
from panewatch.stack.assets import bundled
from panewatch.textfile import UnreadableFile, read_bytes, read_text

_MAX_BYTES = 1024 * 1024
_OUR_WEBHOOK = re.compile(rf"http://(127\.0\.0\.1|localhost):{DEFAULT_PORT}/api/alerts")


class Routing:
    """Reading it checks all that it names, since Alertmanager opens a secret only when it has a page to send."""

    def __init__(self, settings: Settings) -> None:
        self._file = Path(settings.stack.alertmanager_config or bundled("alerts/alertmanager.yml"))
        try:
            self._text = read_text(self._file, _MAX_BYTES)
            root = yaml.compose(self._text, yaml.SafeLoader)
        except UnreadableFile as error:
            raise UserError(f"Cannot read {self._file}: {error}. Correct --alertmanager-config.") from None
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            problem = f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else str(error).split("\n")[0]
            raise UserError(f"{self._file} is not valid YAML: {problem}. Fix it.") from None
        if not isinstance(root, yaml.MappingNode):
            raise UserError(f"{self._file} is no Alertmanager config. Start from {bundled('alerts/alertmanager.yml')}.")
        self._values = list(_scalars("", root, set()))
        self._files = {node: self._read(key, node.value) for key, node in self._values if _names_files(key, node)}

    def fitted(self, exporter: str, config_dir: str) -> tuple[str, dict[str, bytes]]:
        """The text, and the files that it needs in `config_dir`. They are copied there so that a container has them."""
        pieces: list[str] = []
        copies: dict[str, bytes] = {}
        done = 0
        for number, (key, node) in enumerate(self._values):
            if key == "url" and _OUR_WEBHOOK.fullmatch(node.value):
                value = f"http://{exporter}/api/alerts"
            elif _names_our_token(key, node):
                value = f"{config_dir}/{WEBHOOK_FILE}"
            elif node in self._files:
                copies |= {f"files/{number}/{index}": data for index, data in enumerate(self._files[node])}
                folder = f"{config_dir}/files/{number}"
                value = f"{_escaped_for_go_glob(folder)}/*" if key == "templates" else f"{folder}/0"
            else:
                continue
            start, end = node.start_mark.index, node.end_mark.index
            written = self._text[start:end]
            anchor = found[0] if (found := re.match(r"&\S+ +", written)) else ""
            pieces += [
                self._text[done:start],
                anchor,
                json.dumps(value, ensure_ascii=False),
                "\n" * written.count("\n"),
            ]
            done = end
        return "".join([*pieces, self._text[done:]]), copies

    def _read(self, key: str, named: str) -> list[bytes]:
        base = self._file.parent
        # The home folder's own path is no pattern.
        if named.startswith("~"):
            home, _, named = named.partition("/")
            base /= os.path.expanduser(home)
        names = sorted(glob.glob(named, root_dir=base)) if key == "templates" else [named]
        try:
            return [read_bytes(base / name, _MAX_BYTES) for name in names]
        except UnreadableFile as error:
            raise UserError(
                f"Cannot read {base / named}: {error}. Create it, or correct `{key}` in {self._file}."
            ) from None


def _escaped_for_go_glob(path: str) -> str:
    return re.sub(r"[\\*?\[]", r"\\\g<0>", path)


def _names_our_token(key: str, node: yaml.ScalarNode) -> bool:
    return key.endswith("_file") and node.value == WEBHOOK_FILE


def _names_files(key: str, node: yaml.ScalarNode) -> bool:
    is_empty = not node.value or node.tag.endswith(":null")
    return (key.endswith("_file") or key == "templates") and not is_empty and not _names_our_token(key, node)


def _scalars(key: str, node: yaml.Node, seen: set[yaml.Node]) -> Iterator[tuple[str, yaml.ScalarNode]]:
    """Each value once, in the order of the text, with the key that it stands under."""
    if node in seen:
        return
    seen.add(node)
    if isinstance(node, yaml.ScalarNode):
        yield key, node
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _scalars(key, item, seen)
    else:
        for name, value in node.value:
            # The keys under these are the person's own words, and may end in _file too.
            if name.value not in ("details", "match", "match_re", "headers"):
                yield from _scalars(str(name.value), value, seen)
