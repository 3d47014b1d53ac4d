"""How the time to read an agent's text grows with a long run of one thing. Linear work gives a ratio of about 10."""

import time

from tests.bench.table import Figure
from tests.support.long_runs import READERS, UNITS, run_of

SHORT, LONG = 4_000, 40_000


def long_runs():
    """For each way of reading, the run that is slowest at the greater length."""
    slowest, ratios = [], []
    for label, read in READERS.items():
        long, unit = max((_seconds(read, unit, LONG), unit) for unit in UNITS)
        slowest.append(Figure(label, 1000 * long, "{:.0f} ms"))
        ratios.append(Figure(label, long / _seconds(read, unit, SHORT), "{:.0f}", at_most=20))
    return {f"The slowest run of {LONG:,} characters": slowest, f"As a multiple of {SHORT:,}": ratios}


def _seconds(read, unit, length):
    """The lesser of two, on texts that differ so that no cache answers."""
    times = []
    for more in (0, len(unit)):
        text, began = run_of(unit, length + more), time.process_time()
        read(text)
        times.append(time.process_time() - began)
    return min(times)
