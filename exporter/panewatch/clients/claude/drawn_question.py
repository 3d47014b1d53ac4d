"""Reads a question from the screen alone, for a dialog whose call the client has not logged.

The client logs a call only with the answer if its dialog opened before the API had ended the message. A dialog with
several questions draws one at a time, so each is then asked and answered by itself.
"""

import re

from panewatch.clients.claude.menu import Menu
from panewatch.clients.claude.options import OWN_WORDS
from panewatch.clients.rules import dialog_text
from panewatch.model import Option, Question, Request

_LONE_TAB = re.compile(r" *(?:Ask ·|[☐☒]) (?P<header>.*)")
_SEVERAL_TABS = re.compile(r" *(?:Ask|←) {2}(?P<tabs>.+?)(?<! ) {2,}+(?:Submit|✔ Submit +→)")
_ANSWERED = re.compile(r"^☒|✔$")


def drawn_question(menu: Menu, options: tuple[Option, ...]) -> Request:
    """`options` are the screen's. The request has no question unless the pane shows all of one."""
    title, *rows = menu.head or ("",)
    lone, several = _LONE_TAB.fullmatch(title), _SEVERAL_TABS.fullmatch(title)
    if not (menu.has_top and (lone or several)):
        return Request(options=options)
    tabs = re.split(" {2,}", several["tabs"]) if several else [title]
    # A tab is marked with the first tick on its page. The page that sends the answers belongs to the last question.
    marked = sum(bool(_ANSWERED.search(tab)) for tab in tabs) - any(item.is_ticked for item in menu.items)
    before = min(max(marked, 0), len(tabs) - 1)
    own_words = menu.item(len(options) + 1)
    if menu.is_partial or not (rows and options and own_words and OWN_WORDS.fullmatch(own_words.text)):
        return Request(options=options, questions_before=before)
    # Only its colour tells which of several tabs is on show, so its header is not known.
    header = lone["header"] if lone else ""
    question = Question(" ".join(dialog_text(rows).split()), header, options, own_words.is_ticked is not None)
    return Request(
        tool="AskUserQuestion", questions=(question,), questions_before=before, questions_after=len(tabs) - before - 1
    )
