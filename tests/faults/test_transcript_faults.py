import json
import os
import shutil

import pytest

from panewatch.system.tail import MAX_LINE_BYTES
from tests.faults.checks import (
    BOUND_BY_MODES,
    FAST,
    after_runs,
    counters_never_fall,
    no_traceback,
    one_turn,
    still_follows,
    until_exact,
)
from tests.support.exporter import PANEWATCH

MALFORMED = "panewatch_transcript_malformed_lines_total"


@pytest.fixture
def watched(simulation):
    """An exporter that has caught up with an agent. Whatever befalls that one, a bystander must be unharmed."""
    agent, bystander = simulation.start_many(["api", "bystander"])
    one_turn(agent)
    one_turn(agent)
    with simulation.exporter(*FAST, command=[*BOUND_BY_MODES, *PANEWATCH]) as exporter, counters_never_fall(exporter):
        until_exact(exporter, agent)
        yield exporter, agent, bystander
    no_traceback(exporter)


def append(agent, data):
    with agent.transcript.path.open("ab") as file:
        file.write(data)


def goes_on_exactly(exporter, agent):
    still_follows(exporter, agent)
    until_exact(exporter, agent)


def test_truncated(watched):
    exporter, agent, _ = watched
    lines = agent.transcript.path.read_bytes().splitlines(keepends=True)
    for kept in (lines[: len(lines) // 2], []):
        os.truncate(agent.transcript.path, len(b"".join(kept)))
        after_runs(exporter)
        until_exact(exporter, agent)
        goes_on_exactly(exporter, agent)


def test_rewritten_in_place_and_longer_than_before(watched):
    exporter, agent, _ = watched
    path = agent.transcript.path
    agent.transcript.path = path.with_name("draft")
    for _ in range(3):
        one_turn(agent)
    with path.open("r+b") as file:
        file.write(agent.transcript.path.read_bytes())
    agent.transcript.path = path
    goes_on_exactly(exporter, agent)


def test_replaced_by_a_copy(watched):
    exporter, agent, _ = watched
    path = agent.transcript.path
    shutil.copy(path, path.with_name("copy"))
    path.with_name("copy").replace(path)
    goes_on_exactly(exporter, agent)


def test_deleted_with_its_folder(watched):
    exporter, agent, _ = watched
    shutil.rmtree(agent.transcript.path.parent)
    assert after_runs(exporter, "discover", 2).states["api"] == ("idle", None)
    until_exact(exporter, agent)
    one_turn(agent)
    goes_on_exactly(exporter, agent)


def test_unreadable_for_a_while(watched):
    exporter, agent, bystander = watched
    agent.transcript.path.chmod(0o200)
    one_turn(agent)
    still_follows(exporter, agent)
    goes_on_exactly(exporter, bystander)
    agent.transcript.path.chmod(0o600)
    until_exact(exporter, agent)


def test_replaced_by_a_pipe_that_nobody_writes_to(watched):
    exporter, agent, bystander = watched
    path = agent.transcript.path
    path.rename(path.with_name("aside"))
    os.mkfifo(path)
    after_runs(exporter)
    goes_on_exactly(exporter, bystander)
    path.with_name("aside").replace(path)
    goes_on_exactly(exporter, agent)


def test_a_result_of_50_mb_on_one_line(watched):
    exporter, agent, _ = watched
    agent.prompt()
    agent.use("Read", "dump.sql", "x" * 50_000_000)
    agent.answer()
    goes_on_exactly(exporter, agent)


def test_a_line_past_the_limit_is_counted_and_passed_over(watched):
    exporter, agent, _ = watched
    append(agent, b'{"type":"attachment","text":"' + b"x" * MAX_LINE_BYTES + b'"}\n')
    goes_on_exactly(exporter, agent)
    assert exporter.scrape().value(MALFORMED) == 1


def test_lines_that_are_no_records_are_counted_and_passed_over(watched):
    exporter, agent, _ = watched
    deep = b"[" * 200_000 + b"]" * 200_000
    lines = [
        b'{"type":"user","message":{"role":"user","content":' + deep + b"}}",
        b"\0" * 4096,
        b"\xff\xfe{",
        b'{"type":',
    ]
    append(agent, b"\n".join(lines) + b"\n")
    goes_on_exactly(exporter, agent)
    assert exporter.scrape().value(MALFORMED) == len(lines)


def test_a_half_written_line_waits_for_its_rest(watched):
    exporter, agent, _ = watched
    record = {"type": "user", "uuid": "half", "message": {"role": "user", "content": "Grüße"}}
    line = json.dumps(record, ensure_ascii=False).encode() + b"\n"
    middle = line.index("ü".encode()) + 1
    append(agent, line[:middle])
    after_runs(exporter)
    until_exact(exporter, agent)
    append(agent, line[middle:])
    agent.counts["turns"] += 1
    goes_on_exactly(exporter, agent)
    assert exporter.scrape().value(MALFORMED) == 0
