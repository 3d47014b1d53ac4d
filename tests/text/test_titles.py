import pytest

from panewatch.text.titles import title_of_prompt

COMMAND = "<command-message>review</command-message>\n<command-name>/review</command-name>"


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("\n Fix the cart\r\nIt is slow.", "Fix the cart"),
        ("Carry out this plan:\n\n# Faster carts\n\nFirst, …", "Faster carts"),
        ("Why does this fail:\n  make lint", "Why does this fail: make lint"),
        ("Look:", "Look:"),
        (COMMAND, "/review"),
        (f"{COMMAND}\n<command-args>PR 12</command-args>", "/review PR 12"),
        ("What does <command-name>/x</command-name> mean?", "What does <command-name>/x</command-name> mean?"),
        ("", ""),
    ],
)
def test_the_title_of_a_prompt(prompt, title):
    assert title_of_prompt(prompt) == title
