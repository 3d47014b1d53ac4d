import pytest
from hypothesis import given
from hypothesis import strategies as st

from panewatch.core.facts import Row
from panewatch.core.scrolling import new_rows


def taken(*screens):
    seen, texts = (), []
    for screen in screens:
        new, seen = new_rows(seen, [Row(text) for text in screen])
        texts += (row.text for row in new)
    return "".join(texts)


@pytest.mark.parametrize(
    ("screens", "expected"),
    [
        (["ab", "abc", "cde"], "abcde"),
        (["aa", "aaa"], "aaa"),
        (["aba", "bab"], "abab"),
        (["abcd", "cdef", "abc", "cdef", "efg"], "abcdefg"),
        (["cd", "abcde"], "cde"),
        (["abc", "", "abc"], "abc"),
        (["abc", "xy"], "abcxy"),
        (["abz", "abcz", "bcdz"], "abzcd"),
        (["abc", "aXcd"], "abcd"),
    ],
)
def test_each_row_is_taken_once(screens, expected):
    assert taken(*screens) == expected


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(6, 30)), max_size=20))
def test_scrolling_and_resizing_neither_lose_nor_double_a_row(steps):
    rows, screens = "", []
    for printed, height in steps:
        rows += "".join(chr(0x100 + len(rows) + index) for index in range(printed))
        screens.append(rows[-height:])
    assert taken(*screens) == rows
