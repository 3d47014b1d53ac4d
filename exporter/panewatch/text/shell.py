"""Splits a shell line into its commands. Unlike shlex it accepts a line cut short, and knows here-documents."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""
      (?P<blank>[^\S\n]++|\\\n|\#[^\n]*+)
    | (?P<redirect>\d{0,2}+(?:<<<|<<-?|[<>]++[&|]?|&>>?)(?!\())
    | (?P<end>[\n;&|()`<>]|\$\()
    | (?P<word>(?>(?:[^\s;&|()<>`'"\\$]++|\$(?!\()|\\.?|'[^']*+'?|"(?>(?:[^"\\]++|\\.?)*)"?)+))
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTING = re.compile(r"""\\(.?)|'([^']*+)'?|"((?>(?:[^"\\]++|\\.?)*))"?""", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r'\\(["\\$`])')
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-? ?['"\\]?([A-Za-z_][\w-]*+)""")


def simple_commands(line: str) -> Iterator[list[str]]:
    """The words of each command, unquoted, without redirections."""
    words: list[str] = []
    redirected = False
    for token in _TOKEN.finditer("\n".join(_outside_documents(line))):
        if token["word"] and not redirected:
            words.append(_QUOTING.sub(inside_quotes, token["word"]))
        elif token["end"] and words:
            yield words
            words = []
        if not token["blank"]:
            redirected = bool(token["redirect"])
    if words:
        yield words


def inside_quotes(found: re.Match[str]) -> str:
    """The value of a match whose three groups are an escaped character, single-quoted text and double-quoted text."""
    escaped, single, double = found.groups("")
    return escaped.strip("\n") + single + _ESCAPE_IN_QUOTES.sub(r"\1", double)


def _outside_documents(line: str) -> Iterator[str]:
    """Quotes are not heeded, since agents write commit messages as "$(cat <<EOF ...)"."""
    delimiters: list[str] = []
    for row in line.split("\n"):
        if not delimiters:
            yield row
            delimiters = _HERE_DOCUMENT.findall(row)[::-1]
        elif row.strip() == delimiters[-1]:
            delimiters.pop()
