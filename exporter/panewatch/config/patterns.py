"""The patterns for names and paths in `[supervision]`, as people write them. A bad one raises ValueError."""

import os.path
import re
from fnmatch import fnmatchcase
from functools import lru_cache

_MOST_ALTERNATIVES = 256
_BRACES = re.compile(r"(?<!\$)\{([^{}]*,[^{}]*)\}")
_HOME = re.compile(r"\A(?:\$HOME|\$\{HOME\})(?=/|\Z)")
_MISTAKES = (
    (r"[\x00-\x1f\x7f]", "has a control character, which is what TOML makes of `\\n` or `\\t`: use `/` in paths"),
    (r"[\u200b-\u200f\u2060\ufeff]", "has a character that cannot be seen: type it again"),
    (r"\A\s|\s\Z", "starts or ends with a space, so it would match nothing"),
    (r"(?:\A|/)\.\.(?:/|\Z)", "leaves the project: write such a path in full, without `..`"),
    # A name in small letters may be a file's, such as Remix's `$id.tsx`.
    (
        r"\$[{(]|\$[A-Z_][A-Z_0-9]*(?:/|\Z)|%[A-Za-z_]{2,}%|\A(?:\$(?:home|pwd)|\{\w+\})/",
        "has a variable, and only a leading `$HOME` or `~` is known",
    ),
    (r"\A!", "starts with `!`, but a pattern cannot make an exception: write a deny rule for it"),
    (r"\A(?:Read|Write|Edit)\(.*\)\Z", "is in the form of the client's settings: write only what is in the brackets"),
    (r"\A\^|[^/]\$\Z|\.[*+]/\.[*+]|/\.\+", "is a regular expression: use `*` within a name and `**` for folders"),
    (r"\([^/]*\|.*\)|\[[^/\]]*,.*\]", "has alternatives in brackets: write them as `{a,b}`"),
    (r"\A[A-Za-z]:/", "starts with a drive letter: write the path as Linux or macOS sees it"),
    (r"\A(?:\"[^\"]*\"|'[^']*')\Z|[“”]|\A‘", "has quotation marks inside it: remove them"),
    (r"\{[^}]*\Z|\{\d+\.\.\d+\}", "has braces that are not a list such as `{a,b}`"),
)


def names(pattern: str, *known_as: str) -> bool:
    """Whether the pattern, which may list several, matches one of an agent's names."""
    return any(fnmatchcase(name.casefold(), each) for name in known_as for each in name_patterns(pattern))


def may_name(pattern: str, *known_as: str) -> bool:
    """For a deny rule: it also takes ALL, any other list, and a simple regular expression."""
    listed = filter(None, re.split(r"[\s,;|/()\[\]^$]+", pattern.replace(".*", "*").replace(".+", "*")))
    return any(each.removeprefix("@").upper() == "ALL" or names(each, *known_as) for each in (pattern, *listed))


@lru_cache(1024)
def name_patterns(pattern: str) -> tuple[str, ...]:
    listed = (each for alternative in _without_braces(pattern) for each in re.split("[,|]", alternative))
    found = tuple(each.strip().removeprefix("@").casefold() for each in (pattern, *listed))
    if not pattern.strip(" ,|"):
        raise ValueError(f"the pattern {pattern!r} names no agent: leave it out to match all")
    if any(each.startswith("!") for each in found):
        raise ValueError(f"the pattern {pattern!r} has a `!`, but cannot make an exception: list the agents to match")
    return found


@lru_cache(1024)
def path_patterns(pattern: str, *, is_generous: bool = False) -> tuple[str, ...]:
    """Each alternative, with `/` between its parts. A generous reading adds what else may have been meant."""
    # Before a bracket, a backslash is an escape. Brackets match themselves anyway.
    text = re.sub(r"(?<=[/\w])\\(?=\])|(?<![^/])\\(?=\[)|\\(?= )", "", pattern)
    if "\\." in text and ".*" in text:
        raise ValueError(f"the pattern {pattern!r} is a regular expression: use `*` within a name and `**` for folders")
    found = _without_braces(text.replace("\\", "/"))
    if is_generous:
        # Lists such as `a, b` and `*.a *.b`; `\.` as an escape; `{a}` as a list of one; `[^a]` for `[!a]`.
        found += _without_braces(text.replace("\\.", ".").replace("\\", "/"))
        found += [part.strip() for each in found for part in re.split(r"[,|;]| (?=[*.])", each)]
        found += [re.sub(r"\{(\w+)\}", r"\1", each).replace("[^", "[!") for each in found]
    found = [_HOME.sub("~", each) for each in found if each]
    for each in found:
        if mistake := next((mistake for sign, mistake in _MISTAKES if re.search(sign, each)), None):
            raise ValueError(f"the pattern {pattern!r} {mistake}")
        if os.path.expanduser(each).startswith("~"):
            raise ValueError(f"the pattern {pattern!r} starts with `~` and no user's name: write `~/` or `./~`")
    return tuple(dict.fromkeys(found))


def _without_braces(pattern: str) -> list[str]:
    waiting, done = [pattern], []
    while waiting:
        text = waiting.pop()
        if braces := _BRACES.search(text):
            waiting += [text[: braces.start()] + each.strip() + text[braces.end() :] for each in braces[1].split(",")]
        else:
            done.append(text)
        if len(waiting) + len(done) > _MOST_ALTERNATIVES:
            raise ValueError(f"the pattern {pattern!r} has over {_MOST_ALTERNATIVES} alternatives: split it")
    return done
