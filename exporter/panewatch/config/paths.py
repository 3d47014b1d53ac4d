"""Paths as people write them, with `~` and variables, and the names that editors give their backups."""

import pwd
import re
from collections.abc import Mapping

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_REFERENCE = re.compile(rf"\$(?:({_NAME})|\{{({_NAME})\}}|(\{{[^}}]*\}}?|\([^)]*\)?))")
_BACKUP = re.compile(
    r"^#|^\.[#_]|^\.\.|~$|___jb_|\.(sw[a-p]|bak|backup|old|orig|rej|save|tmp|off|disabled|example|sample)[-.\d]*$",
    re.IGNORECASE,
)


def expand_path(path: str, environ: Mapping[str, str], /) -> str:
    """Replaces a leading `~` or `~user`, `$NAME` and `${NAME}`. Any other `$` stays, and no value is expanded again.

    The ValueError for what cannot be replaced has a clause for its message, such as "the variable X is not set".
    """

    def variable(name: str) -> str:
        # An empty one would turn `$DATA/state` into `/state`.
        if not (value := environ.get(name)):
            raise ValueError(f"the variable {name} is {'empty' if name in environ else 'not set'}")
        return value

    def replacement(found: re.Match[str]) -> str:
        if found[3]:
            raise ValueError(f"`{found[0]}` is not a plain variable, such as $NAME or ${{NAME}}")
        return variable(found[1] or found[2])

    home = ""
    if path.startswith("~"):
        user, slash, rest = path[1:].partition("/")
        home = _home_of(user) if user else variable("HOME")
        home, path = home.rstrip("/") if slash else home, slash + rest
    return home + _REFERENCE.sub(replacement, path)


def variables_in(path: str) -> set[str]:
    return {plain or braced for plain, braced, other in _REFERENCE.findall(path) if not other}


def is_backup(name: str) -> bool:
    """Whether a file's name is that of an editor's own copy, or says that it has been set aside."""
    return bool(_BACKUP.search(name))


def _home_of(user: str) -> str:
    try:
        return pwd.getpwnam(user).pw_dir
    except (KeyError, ValueError):
        raise ValueError(f"there is no user `{user}` (your own home is `~/`)") from None
