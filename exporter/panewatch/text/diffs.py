"""Counts the lines that a change to a file adds and removes."""


def line_count(text: str) -> int:
    """A last line counts whether or not a newline ends it."""
    return text.count("\n") + (bool(text) and not text.endswith("\n"))


def marked_lines(hunks: str) -> tuple[int, int]:
    """The lines that are marked as added and as removed, in hunks with no file header before them."""
    text = "\n" + hunks
    return text.count("\n+"), text.count("\n-")


def diff_lines(diff: str) -> tuple[int, int]:
    """The lines added and removed by one file's unified diff, whose header may also begin with `---` and `+++`."""
    return marked_lines(("\n" + diff).partition("\n@@")[2].partition("\n")[2])
