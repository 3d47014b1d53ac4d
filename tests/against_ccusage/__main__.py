import argparse
import sys
import tempfile
from pathlib import Path

from tests.against_ccusage.figures import TOTAL, differences, of_ccusage, of_panewatch
from tests.against_ccusage.layout import find_sessions, lay_out


def both_figures(copies):
    """Those of panewatch and those of ccusage, for transcripts of one client."""
    with tempfile.TemporaryDirectory(prefix="pw") as folder:
        lay_out(copies, home := Path(folder))
        return of_panewatch(home), of_ccusage(home, copies[0].kind)


def compare_together(heading, copies):
    """Returns the number of rows that differ."""
    ours, theirs = both_figures(copies)
    found = differences(ours, theirs)
    print(f"\n{heading}: {len(copies):,} transcripts, {sum(copy.size() for copy in copies) / 1e6:,.0f} MB")
    for tool, total in (("panewatch", ours[TOTAL]), ("ccusage", theirs[TOTAL])):
        cost = "a model with no price" if total.cost is None else f"${total.cost:,.4f}"
        print(f"  {tool:10}{total.tokens.total():,} tokens, {cost}")
    for grouping in ("day", "model"):
        rows = {row for row in (*ours, *theirs) if row.startswith(grouping)}
        print(f"  {len(rows - set(found))} of {len(rows)} {grouping}s agree")
    for row, difference in found.items():
        print(f"  {row}: {difference}")
    return len(found)


def compare_one_by_one(heading, copies):
    """Each is read alone, since the tools need not give a fork's copied records to the same session."""
    print(f"\n{heading}:", flush=True)
    differing = 0
    for copy in copies:
        if found := differences(*both_figures([copy])):
            differing += 1
            row = TOTAL if TOTAL in found else min(found)
            print(f"  {copy.path}: {row}: {found[row]}", flush=True)
    print(f"  {len(copies) - differing} of {len(copies)} agree")
    return differing


def main():
    parser = argparse.ArgumentParser(
        "make against-ccusage ARGS=...",
        description="Prints each difference, as panewatch's figure against that of ccusage, and fails if there is one. "
        "Tokens must be equal, and cost within 0.5%.",
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="holds transcripts, under any names")
    parser.add_argument("--every-copy", action="store_true", help="also compare each shorter copy of a session alone")
    given = parser.parse_args()
    if not (sessions := find_sessions(given.folders)):
        parser.error("those folders hold no transcript of Claude Code, Codex or Gemini CLI")
    differing = 0
    for kind in sorted({kind for kind, _ in sessions}):
        longest = [copies[-1] for copies in sessions.values() if copies[-1].kind == kind]
        every = [copy for copies in sessions.values() for copy in copies if copy.kind == kind]
        differing += compare_together(f"{kind}, the longest copy of each session", longest)
        if len(every) > len(longest):
            differing += compare_together(f"{kind}, all copies together", every)
        differing += compare_one_by_one(f"{kind}, one by one", every if given.every_copy else longest)
    sys.exit(bool(differing))


if __name__ == "__main__":
    main()
