"""The lines that Codex's and Gemini's changes add and remove, and the output that may name a commit."""

import json

import pytest

from panewatch.core import entries
from panewatch.model import Action
from panewatch.text.diffs import diff_lines, line_count
from tests.clients import test_codex as codex
from tests.clients.test_codex_and_gemini import RECORDINGS, cases, each_kind, explain
from tests.clients.test_gemini import GEMINI

COMMITTED = "[main 1a2b3c4] Add a discount\n 1 file changed\n"
PATCH = (
    "*** Begin Patch\n*** Add File: a.md\n+one\n++++ two\n*** Delete File: old.py\n"
    "*** Update File: ../b.sql\n@@\n same\n--- a comment\n+new\n*** End Patch\n-not of the patch"
)


def event(**payload):
    return json.dumps({"type": "event_msg", "payload": payload}).encode()


def lines_of(results):
    return [(each.lines_added, each.lines_removed) for each in results]


def gemini_result(**call):
    message = {"id": "m", "type": "gemini", "model": "gemini-3-flash", "toolCalls": [{"id": "c", **call}]}
    [result] = [e for e in GEMINI.log.read_record(json.dumps(message).encode(), {}) if isinstance(e, entries.Result)]
    return result


@pytest.mark.parametrize(("text", "lines"), [("", 0), ("\n", 1), ("a", 1), ("a\r\nb\r\n", 2), ("a\x0cb\nc", 2)])
def test_the_lines_of_a_file(text, lines):
    assert line_count(text) == lines


@pytest.mark.parametrize("header", ["", "Index: a\n====\n--- a\tOriginal\n+++ a\tWritten\n"])
def test_a_header_is_no_change_and_a_changed_line_may_look_like_one(header):
    hunks = "@@ -1,2 +1,2 @@\n--- a comment\n+++ more\n same\n@@ -9 +9,2 @@\n+x\n\\ No newline at end of file\n"
    assert diff_lines(header + hunks) == (2, 1)
    assert diff_lines(header) == (0, 0)


@each_kind
def test_the_lines_of_each_recording_are_exact(kind):
    # One script writes two files of 2 lines, and the other a file of 30. Both then replace a line.
    expected = dict.fromkeys((RECORDINGS / kind / "totals").iterdir(), (5, 1))
    expected |= {folder: (31, 1) for folder in cases(kind) if folder.name == "approvals-07"}
    assert len(expected) >= 4
    for folder, found in explain([*expected]).items():
        counters = found["counters"]
        assert (counters["lines_added_total"], counters["lines_removed_total"]) == expected[folder], folder


def test_a_screen_alone_gives_no_lines(tmp_path):
    recorded = RECORDINGS / "codex/0.177.3/approvals-07"
    for name in ("screen.txt", "case.json"):
        (tmp_path / name).write_bytes((recorded / name).read_bytes())
    counters = explain([tmp_path])[tmp_path]["counters"]
    assert "files_edited_total" in counters and "lines_added_total" not in counters


CHANGES = {"/w/p/old.py": {"type": "delete", "content": "a\nb\nc\n"}}


@pytest.mark.parametrize(
    ("told", "output", "lines"),
    [
        ([], "Success.", [(2, 0), (0, 0), (1, 1)]),
        ([event(type="patch_apply_end", call_id="c", changes=CHANGES)], "Success.", [(2, 0), (0, 3), (1, 1)]),
        (
            [event(type="item_completed", item={"type": "FileChange", "id": "c", "changes": CHANGES})],
            "Success.",
            [(2, 0), (0, 3), (1, 1)],
        ),
        ([], "apply_patch verification failed", [(0, 0)] * 3),
        ([], "patch rejected by user", [(0, 0)] * 3),
    ],
)
def test_a_patch_of_codex_counts_by_file_and_only_if_applied(told, output, lines):
    log = [
        json.dumps({"type": "turn_context", "payload": {"cwd": "/w/p"}}).encode(),
        codex.item(type="custom_tool_call", name="apply_patch", input=PATCH),
        *told,
        codex.item(type="custom_tool_call_output", output=output),
    ]
    assert lines_of(codex.read(log, entries.Result)) == lines


@pytest.mark.parametrize("code", [0, 1])
@pytest.mark.parametrize("printed", [COMMITTED, "3 passed\n"])
def test_a_command_keeps_its_output_if_that_may_name_a_commit(printed, code):
    def called(output):
        call = codex.item(type="function_call", name="exec_command", arguments='{"cmd": "git commit && git push"}')
        return codex.read([call, codex.item(type="function_call_output", output=output)], entries.Result)

    ran = {"type": "CommandExecution", "id": "e", "command": ["git", "commit"], "status": "completed"}
    scripted = event(type="item_completed", item={**ran, "exit_code": code, "aggregated_output": printed})
    assert codex.read([scripted], entries.Called)[0].call.action is Action.COMMAND
    said = f"Output: {printed}{'.' * 3000}\nExit Code: {code}"
    results = [
        *called(f"Process exited with code {code}\nOutput:\n{printed}"),
        *called(json.dumps({"output": printed, "metadata": {"exit_code": code}})),
        *codex.read([scripted], entries.Result),
        gemini_result(
            name="run_shell_command", status="success", result=[{"functionResponse": {"response": {"output": said}}}]
        ),
    ]
    assert [each.outcome for each in results] == ["failed" if code else "ok"] * 4
    assert [each.printed for each in results] == ([printed] * 3 + [said] if printed == COMMITTED else [""] * 4)


def test_gemini_counts_the_models_lines_or_else_the_diffs():
    diff = {"fileDiff": "--- a\n+++ a\n@@ -1 +1,3 @@\n-a\n+b\n+c\n+by the person\n"}
    figures = {"diffStat": {"model_added_lines": 2, "model_removed_lines": 1, "user_added_lines": 1}}
    calls = [("success", diff | figures), ("success", diff), ("cancelled", diff), ("success", "some text")]
    results = [gemini_result(name="replace", status=status, resultDisplay=shown) for status, shown in calls]
    assert lines_of(results) == [(2, 1), (3, 1), (0, 0), (0, 0)]
