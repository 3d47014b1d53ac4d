"""`python small_slices.py POINT ARGS...` is panewatch, saving its index after every few records.

It dies of SIGKILL at the POINT-th statement that it gives SQLite, or with 0 never. A run of like ones counts as one.
"""

import os
import signal
import sqlite3
import sys

from panewatch.cli import main
from panewatch.clients import file_log
from panewatch.history import indexer
from panewatch.system import tail

_SLICE_BYTES = 100_000
_COMPARED_LETTERS = 24


def connect_and_die_at(point):
    connect, last, statements = sqlite3.connect, "", 0

    def count(statement):
        nonlocal last, statements
        statements += statement[:_COMPARED_LETTERS] != last
        last = statement[:_COMPARED_LETTERS]
        if statements == point:
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(*args, **options):
        database = connect(*args, **options)
        database.set_trace_callback(count)
        return database

    return traced


if __name__ == "__main__":
    for module, name in ((indexer, "FIRST_SLICE_BYTES"), (indexer, "LARGEST_SLICE_BYTES"), (tail, "CHUNK_BYTES")):
        assert hasattr(module, name), name
        setattr(module, name, _SLICE_BYTES)
    file_log.CHUNKS_IN_BULK = 1
    sqlite3.connect = connect_and_die_at(int(sys.argv.pop(1)))
    main()
