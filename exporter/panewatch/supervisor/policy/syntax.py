"""Parses a shell line with tree-sitter-bash, and finds every command that it holds, however deep."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from panewatch.text.shell import inside_quotes

# Parsing holds the interpreter, and its time can grow with the square of the number of operators.
_LONGEST_LINE, _MOST_OPERATORS = 20_000, 1000
WRITING = (">", ">>", ">|", "&>", "&>>")
_QUOTING = re.compile(r"""\\(.?)|\$?'([^']*+)'?|\$?"((?:[^"\\]++|\\.?)*+)"?""", re.DOTALL)


class Redirection(NamedTuple):
    operator: str
    target: str  # a path; a descriptor after `>&`; the text itself after `<<` or `<<<`
    text: str  # as written


class Command(NamedTuple):
    """A simple command, with its quotes removed."""

    text: str  # as written
    words: tuple[str, ...] = ()
    assignments: tuple[str, ...] = ()  # each NAME=VALUE before its words
    redirections: tuple[Redirection, ...] = ()


def is_too_long(line: str) -> bool:
    return _parsed_length(line) < len(line)


def parse(line: str) -> Node:
    """Of a line that is too long, only the start."""
    return Parser(_bash()).parse(line[: _parsed_length(line)].encode(errors="replace")).root_node


def every_command(line: str) -> Iterator[Command]:
    """Those in substitutions, loops and functions too. What a shell would expand is left as it is written."""
    waiting = [parse(line)]
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.named_children)
        if node.type == "command":
            yield _command(node)
        elif node.type == "file_redirect" and (target := node.child_by_field_name("destination")):
            operator = next(child.type for child in node.children if not child.is_named)
            yield Command(
                text_of(node), redirections=(Redirection(operator, unquoted(text_of(target)), text_of(node)),)
            )


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def unquoted(word: str) -> str:
    return _QUOTING.sub(inside_quotes, word)


def _parsed_length(line: str) -> int:
    excess = next(islice(re.finditer("[|&(<~]", line[:_LONGEST_LINE]), _MOST_OPERATORS, None), None)
    return excess.start() if excess else _LONGEST_LINE


def _command(node: Node) -> Command:
    words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    # The grammar takes the words after a redirection for its targets, and may hang it on a whole list or pipeline.
    outer = node
    while outer.parent and outer.parent.type in ("list", "pipeline") and not outer.next_sibling:
        outer = outer.parent
    if outer.parent and outer.parent.type == "redirected_statement":
        for redirection in outer.parent.children_by_field_name("redirect"):
            words += redirection.children_by_field_name("destination")[1:]
    return Command(text_of(node), tuple(unquoted(text_of(word)) for word in words))


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())
