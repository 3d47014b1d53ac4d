"""Takes apart a line that holds several JSON records.

A client may append to a last line that lacks its newline, or to the NULs that a loss of power has left.
"""

import json

_MOST_RECORDS = 16
_decode_first = json.JSONDecoder().raw_decode


def split_records(line: bytes) -> tuple[list[bytes], bool]:
    """The whole records that it begins with, after any NULs, and whether it holds anything else."""
    rest = line.rpartition(b"\0")[2].decode(errors="surrogateescape").strip()
    records: list[bytes] = []
    while rest.startswith("{") and len(records) < _MOST_RECORDS:
        try:
            end = _decode_first(rest)[1]
        except (ValueError, RecursionError):
            break
        records.append(rest[:end].encode(errors="surrogateescape"))
        rest = rest[end:].lstrip()
    return records, bool(rest) or b"\0" in line
