"""Finds the running text of a Markdown file, leaving out code and comments, in linear time and bounded memory."""

import re
from collections.abc import Callable
from enum import Enum, auto

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

# A list takes two levels, a quote one. Deeper lines are read as one paragraph, where markdown-it would drop them.
_MAX_LEVEL = 100
_LIST_ITEM = re.compile(r"\s*+[-+*] \[")
_HIDING_HTML = re.compile(r"<!--|<(?:pre|script|style|textarea)[\s>]", re.IGNORECASE)


class Place(Enum):
    ITEM = auto()  # the first text of a list item
    PROSE = auto()  # any other paragraph or heading
    INDENTED = auto()  # indented code that no sentence introduces


def visit_text(text: str, visit: Callable[[Place, str], None]) -> None:
    tokens = _TokenStream(visit)
    _PARSER.block.parse(text + "\n", _PARSER, {}, tokens)
    tokens.flush()


class _TokenStream(list[Token]):
    """Stands in for the parser's list of tokens, which would take dozens of times the file's size."""

    def __init__(self, visit: Callable[[Place, str], None]) -> None:
        self._visit = visit
        self._newest: Token | None = None  # the parser fills a token in after it has appended it
        self._earlier = ("", "")  # the types of the two before it

    def append(self, token: Token) -> None:
        self.flush()
        self._newest = token

    def flush(self) -> None:
        if (token := self._newest) is None:
            return
        if token.type == "inline":
            self._visit(Place.ITEM if self._earlier[0] == "list_item_open" else Place.PROSE, token.content)
        elif token.type == "code_block" and token.level and _LIST_ITEM.match(token.content):
            self._visit(Place.PROSE, token.content)  # a child that is indented too far
        elif token.type == "code_block" and self._earlier[1] == "list_item_open":
            self._visit(Place.ITEM, token.content)  # a wide gap after the bullet
        elif token.type == "code_block" and self._earlier[1] in ("", "heading_close"):
            self._visit(Place.INDENTED, token.content)
        self._earlier = (self._earlier[1], token.type)


def _list(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level < _MAX_LEVEL and rules_block.list_block(state, start, end, silent)


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if state.level >= _MAX_LEVEL or not rules_block.blockquote(state, start, end, True):
        return False
    if silent:
        return True
    # A quote ends at its first line with no `>`. The search for lazy continuation lines takes quadratic time.
    last = start + 1
    while last < end and state.sCount[last] >= state.blkIndent and state.src.startswith(">", _text_start(state, last)):
        last += 1
    return rules_block.blockquote(state, start, last, False)


def _html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Tasks right under `<details>` are tasks to their writer, so only HTML that hides its content is a block."""
    hides = _HIDING_HTML.match(state.src, _text_start(state, start))
    return bool(hides) and rules_block.html_block(state, start, end, silent)


def _text_start(state: StateBlock, line: int) -> int:
    return state.bMarks[line] + state.tShift[line]


def _parser() -> MarkdownIt:
    # The table rule stays off as well: it pads short rows, so a small table can make a great many cells.
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_LEVEL + 10}).disable(["reference", "lheading"])
    parser.block.ruler.at("list", _list, {"alt": ["paragraph", "blockquote"]})
    parser.block.ruler.at("blockquote", _quote, {"alt": ["paragraph", "blockquote", "list"]})
    parser.block.ruler.at("html_block", _html, {"alt": ["paragraph", "blockquote"]})
    parser.block.ruler.getRules("")  # compiles the chain now, before two threads can race to
    return parser


_PARSER = _parser()
