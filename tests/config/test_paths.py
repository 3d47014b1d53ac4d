import os
import pwd
import re

import pytest

from panewatch.config.paths import expand_path

ENVIRON = {"HOME": "/home/me", "WORK": "/srv/$HOME", "EMPTY": ""}
ME = pwd.getpwuid(os.getuid())


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("~", "/home/me"),
        ("~/a/~/b", "/home/me/a/~/b"),
        ("$HOME/.claude", "/home/me/.claude"),
        ("${HOME}x/$HOME", "/home/mex//home/me"),
        ("$WORK/a", "/srv/$HOME/a"),
        (f"~{ME.pw_name}/a", f"{ME.pw_dir.rstrip('/')}/a"),
        ("/mnt/c$/5$/$1", "/mnt/c$/5$/$1"),
    ],
)
def test_a_path_is_expanded(written: str, meant: str) -> None:
    assert expand_path(written, ENVIRON) == meant


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("$HOEM/a", "the variable HOEM is not set"),
        ("${EMPTY}/a", "the variable EMPTY is empty"),
        ("${HOME/a", "`${HOME/a` is not a plain variable"),
        ("${A:-b}/c", "`${A:-b}` is not a plain variable"),
        ("$(pwd)/a", "`$(pwd)` is not a plain variable"),
        ("~.claude", "there is no user `.claude`"),
    ],
)
def test_what_cannot_be_expanded_is_named(written: str, cause: str) -> None:
    with pytest.raises(ValueError, match=re.escape(cause)):
        expand_path(written, ENVIRON)
