"""A simulated agent's dialogs, held against what the real client drew after the same keys."""

from pathlib import Path

import pytest

from panewatch.demo.dialogs import DOWN, ENTER, ESCAPE, TAB, UP, Decision, Permission, Plan
from panewatch.demo.questions import Questions
from panewatch.demo.screen import Screen
from panewatch.demo.tools import drawn_change
from panewatch.model import Option, Question

RECORDINGS = Path(__file__).parents[1] / "recordings"
PLAN_FILE = "~/.claude/plans/plan-the-discounts-staged-octopus.md"
TOTAL = "def total(items):\n    return sum(i.price{} for i in items)"


def question(text, header, *labels, several=False):
    return Question(text, header, tuple(Option(each, description=f"Use {each}") for each in labels), several)


DATABASE = question("Which database should I use?", "Database", "Postgres", "SQLite")
EXTRAS = question("Which extras do you want?", "Extras", "Cache", "Queue", several=True)
MORE_EXTRAS = question("Which extras do you want?", "Extras", "Cache", "Queue", "Search", several=True)


def command():
    return Permission("Bash", "make build", "Build the project")


def plan():
    return Plan("# Plan\n\n1. Add a discount helper\n2. Write tests\n", PLAN_FILE)


def new_file():
    content = "def discount(total):\n    return total * 0.9\n"
    return Permission("Write", "src/discount.py", change=drawn_change({"content": content}))


def edit():
    change = drawn_change({"old_string": TOTAL.format(""), "new_string": TOTAL.format(" * i.qty")})
    return Permission("Edit", "src/cart.py", change=change)


@pytest.mark.parametrize(
    ("recording", "dialog", "keys"),
    [
        ("claude/2.1.358/permission-01", command(), ""),
        ("claude/2.1.358/permission-03", new_file(), ""),
        ("claude/2.1.358/permission-04", edit(), ""),
        ("claude/2.1.358/plan-02", plan(), ""),
        ("claude/2.1.358/question-01", Questions([DATABASE]), ""),
        ("claude/2.1.358/question-03", Questions([DATABASE, EXTRAS]), ""),
        ("claude/2.1.358/question-04", Questions([DATABASE, EXTRAS]), "1"),
        ("claude/2.1.358/question-05", Questions([DATABASE, EXTRAS]), ["1", "1", TAB]),
        ("heavy-use/question_keys-01", Questions([DATABASE]), "3MariaDB 11"),
        ("heavy-use/question_keys-02", Questions([MORE_EXTRAS]), "13"),
    ],
)
def test_it_is_drawn_as_the_real_client_drew_it(recording, dialog, keys):
    def inked(rows):
        return [row.rstrip() for row in rows if row.strip()]

    assert not any(map(dialog.press, keys))
    drawn = inked(Screen((), dialog=dialog.rows(120)).rows(120, 40))
    assert drawn == inked((RECORDINGS / recording / "screen.txt").read_text().split("\n"))[-len(drawn) :]


@pytest.mark.parametrize(
    ("dialog", "keys", "decision"),
    [
        (command(), "1", Decision("yes")),
        (command(), "4", Decision("no")),
        (command(), [ESCAPE], Decision("no")),
        (command(), [UP, TAB, *"1 more try", ENTER], Decision("no", "1 more try")),
        (plan(), "2", Decision("yes")),
        (plan(), ["3", ENTER, *"Use cents", ENTER], Decision("no", "Use cents")),
        (Questions([DATABASE]), "2", Decision("yes", answers={DATABASE.text: "SQLite"})),
        (Questions([EXTRAS]), [" ", "2", TAB, ENTER], Decision("yes", answers={EXTRAS.text: "Cache, Queue"})),
        (
            Questions([DATABASE, EXTRAS]),
            ["3", *"MariaDB", ENTER, "2", DOWN, DOWN, *"Mail", DOWN, ENTER, ENTER],
            Decision("yes", answers={DATABASE.text: "MariaDB", EXTRAS.text: "Queue, Mail"}),
        ),
    ],
)
def test_the_last_key_closes_it(dialog, keys, decision):
    assert [dialog.press(key) for key in keys] == [*[None] * (len(keys) - 1), decision]
