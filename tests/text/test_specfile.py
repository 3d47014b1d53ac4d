import codecs
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from panewatch.collect.specfile import MAX_SPEC_BYTES, read_spec
from panewatch.text.checkboxes import TaskCount
from panewatch.textfile import UnreadableFile

SPECS = Path(__file__).parents[1] / "task-specs"
EXPECTED = json.loads((SPECS / "expected.json").read_text())
LARGE = "- [x] Café\n- [✅] b\n- [ ] c\n" * 1000


def tasks(*arguments, **options):
    command = [sys.executable, "-m", "panewatch", "tasks", *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_however_it_was_saved(tmp_path, encoding, line_end):
    (spec := tmp_path / "a.md").write_text("- [✓] Café\n- [x] b\n- [ ] c", encoding, newline=line_end)
    assert read_spec(spec) == TaskCount(2, 3)


def test_files_joined_with_their_byte_order_marks(tmp_path):
    (spec := tmp_path / "a.md").write_bytes((codecs.BOM_UTF8 + b"- [x] a\n") * 2)
    assert read_spec(spec) == TaskCount(2, 2)


def test_the_size_limit(tmp_path):
    (spec := tmp_path / "a.md").write_text("- [x] ".ljust(MAX_SPEC_BYTES, "a"))
    assert read_spec(spec) == TaskCount(1, 1)
    os.truncate(spec, MAX_SPEC_BYTES + 1)
    with pytest.raises(UnreadableFile, match="over 2 MB"):
        read_spec(spec)


def test_only_a_regular_file_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    for name, cause in {"pipe": "not a regular", ".": "not a regular", "loop": "symbolic", "gone": "no such"}.items():
        with pytest.raises(UnreadableFile, match=cause):
            read_spec(tmp_path / name)


def test_a_large_file_is_parsed_by_another_process(tmp_path):
    (spec := tmp_path / "a.md").write_text(LARGE)
    script = (
        "import sys; from panewatch.collect.specfile import read_spec; "
        "print(read_spec(sys.argv[1]), 'markdown_it' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", script, spec], text=True, env=os.environ | {"LC_ALL": "C"})
    assert said == "TaskCount(done=2000, total=3000) False\n"


def test_that_process_imports_nothing_from_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "a.md").write_text(LARGE)
    (tmp_path / "markdown_it.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    assert read_spec("a.md") == TaskCount(2000, 3000)


def test_past_the_deadline_a_file_is_refused(tmp_path):
    (spec := tmp_path / "a.md").write_text("- [x] a\n" * 250_000)
    with pytest.raises(UnreadableFile, match=r"takes over 0\.01 s to parse"):
        read_spec(spec, deadline=0.01)


def test_a_failed_process_is_a_refusal(tmp_path, monkeypatch):
    (spec := tmp_path / "a.md").write_text(LARGE)
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    with pytest.raises(UnreadableFile, match="parses large files failed"):
        read_spec(spec)


def test_the_command_counts_every_sample():
    result = tasks("--json", *EXPECTED, cwd=SPECS)
    assert (result.returncode, result.stderr) == (0, "")
    assert [*map(json.loads, result.stdout.splitlines())] == [{"file": name, **EXPECTED[name]} for name in EXPECTED]


def test_a_bad_file_keeps_its_line_and_spoils_no_other():
    result = tasks("--json", "gone.md", "plain.md", cwd=SPECS)
    assert result.returncode == 1
    assert [*map(json.loads, result.stdout.splitlines())] == [
        {"file": "gone.md", "done": None, "total": None, "error": "no such file or directory"},
        {"file": "plain.md", "done": 4, "total": 5},
    ]
    assert result.stderr.startswith("panewatch: Cannot read gone.md: no such file or directory.")


def test_the_command_in_words(tmp_path):
    (tmp_path / "a\x1b[2J.md").write_text("- [x] a\n" * 199 + "- [ ] b")
    (tmp_path / "none.md").write_text("- a list")
    said = tasks("a\x1b[2J.md", "none.md", cwd=tmp_path).stdout
    assert said == "a\ufffd[2J.md: 199 of 200 done (99%)\nnone.md: no tasks\n"
