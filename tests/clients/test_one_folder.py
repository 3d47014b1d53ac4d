"""A client is one folder: nothing outside it needs the client's name."""

import ast
import os
import re
import shutil
import subprocess
import sys

import pytest

from panewatch.clients.registry import load_clients
from tests.support.recordings import KINDS, PACKAGES

PACKAGE = PACKAGES.parent
ROOT = PACKAGE.parents[1]
# Models share a client's name, `GEMINI.md` is no task list whoever edits it, and the demo imitates clients.
MAY_NAME = ("prices/", "core/progress.py", "demo/")
NEW_CLIENT = {
    "__init__.py": "",
    "rules.toml": 'process = ["quill"]',
    "client.py": "from panewatch.clients.client import Client\nclass CLIENT(Client): other_settings = ('.inks',)",
    "log.py": "class LOG: ...",
}
WHAT_IS_FOUND = """
from panewatch.clients.log_sources import load_log_sources
from panewatch.clients.registry import load_clients, settings_names
print(load_clients()["quill"].arguments(["quill", "-v"]), "quill" in load_log_sources())
print({".quill", ".inks"} <= settings_names())
"""
ADDED_BY_A_USER = """
process = ["{kind}", "my-{kind}"]

[patterns]
moving = 'tick \\d+'
{more}

[rules.approval]
state = "waiting"
reason = "permission"
pattern = '^Run .*\\? \\[y/n\\]\\Z'
identifies = true
"""


def names_and_values(file):
    """What a module imports, and those of its strings that are not sentences."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom | ast.Import):
            yield ast.unparse(node)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and not re.search("[A-Z]", node.value):
            yield node.value


def test_no_code_outside_a_clients_folder_names_it():
    """Claude Code is left out, since it is the default kind."""
    name = re.compile(rf"\b(?:{'|'.join(kind for kind in KINDS if kind != 'claude')})\b")
    files = [file for file in PACKAGE.rglob("*.py") if not str(file.relative_to(PACKAGE)).startswith(MAY_NAME)]
    named = {
        (str(file.relative_to(ROOT)), kind)
        for file in (*files, ROOT / "tests/conftest.py", ROOT / "tests/rig/play.py", ROOT / "tests/rig/base.py")
        for text in names_and_values(file)
        for kind in name.findall(text)
        if file.parent != PACKAGES / kind
    }
    assert named == set()
    assert not name.search((ROOT / "pyproject.toml").read_text().partition("[tool.")[2])


def test_a_new_folder_is_a_new_client(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "panewatch")
    (folder := tmp_path / "panewatch/clients/quill").mkdir()
    for name, text in NEW_CLIENT.items():
        (folder / name).write_text(text)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", WHAT_IS_FOUND], env=environment, text=True, capture_output=True)
    assert done.stdout == "['-v'] True\nTrue\n", done.stderr


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("more", ["", "my_own = 'x'"])
def test_a_rules_file_that_added_a_client_still_works_once_that_is_built_in(tmp_path, kind, more):
    (tmp_path / f"{kind}.toml").write_text(ADDED_BY_A_USER.format(kind=kind, more=more))
    warnings = []
    client = load_clients(tmp_path, warnings.append)[kind]
    assert ["`my_own`" in warning for warning in warnings] == [True] * bool(more)
    assert client.arguments([f"my-{kind}"]) == []
    first, second = (client.read_screen(f"tick {number}\nRun make? [y/n]", "") for number in (1, 2))
    assert (first.state, first.reason, first.is_client, first.still) == ("waiting", "permission", True, second.still)
    assert not client.read_request("Run make? [y/n]", first, (), "/").options
