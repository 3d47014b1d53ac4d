import json
import os
from pathlib import Path

import pytest

from tests.support.exporter import panewatch

EXAMPLE = str(Path(__file__).parents[2] / "docs/example-rules.toml")


@pytest.fixture
def try_rules(project):
    return lambda *arguments, **options: panewatch("try-rules", "--config", EXAMPLE, *arguments, cwd=project, **options)


def save_transcript(file, project, *calls):
    """Each call is its id, its tool, its arguments, and whether the person rejected it."""
    records = []
    for call_id, tool, arguments, is_rejected in calls:
        use = {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
        said = "The user doesn't want to proceed with this tool use." if is_rejected else "ok"
        result = {"type": "tool_result", "tool_use_id": call_id, "is_error": is_rejected, "content": said}
        for role, block in (("assistant", use), ("user", result)):
            records.append({"type": role, "uuid": role + call_id, "cwd": str(project), "message": {"content": [block]}})
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("not a record\n" + "".join(json.dumps(record) + "\n" for record in records))


def test_it_says_what_the_rules_make_of_each_line_and_runs_none(try_rules, project):
    done = try_rules("echo a > src/a", "git status && git push -f", "pytest | tee \x1b[2Jlog", "pytest | tee log")
    assert (done.returncode, done.stderr) == (0, "") and not (project / "src/a").exists()
    assert done.stdout.splitlines() == [
        'approved: echo a > src/a  (allow write = "**", command = "echo *")',
        'refused: git status && git push -f  (deny command = "git push --force *": git push -f)',
        "left to you: pytest | tee \ufffd[2Jlog  (it is a control character, or cannot be seen: U+001B)",
        "left to you: pytest | tee log  (no rule matches: tee log)",
    ]


def test_paths_standard_input_and_json(try_rules):
    def decisions(*arguments, **options):
        return [json.loads(line)["decision"] for line in try_rules("--json", *arguments, **options).stdout.splitlines()]

    assert decisions("--write", "src/a.py", "src/a.pem", ".git/config") == ["allow", "deny", "ask"]
    assert decisions("--read", "src/a.py", ".env") == ["ask", "deny"]
    assert decisions("-", input="git commit -F - <<'EOF'\nA message\nEOF\n") == ["allow"]
    assert decisions("cat ../secrets/a") + decisions("--dir", "src", "cat deep/a") == ["ask", "allow"]


def test_a_rule_for_one_agent_needs_its_name(project, home):
    (config := home / "config.toml").write_text('[[supervision.allow]]\ncommand = "ls"\nagent = "qa, docs"')
    unnamed, named = (
        panewatch("try-rules", "--config", str(config), *agent, "ls") for agent in ([], ["--agent", "qa"])
    )
    assert unnamed.stdout.startswith("left to you") and "--agent" in unnamed.stderr
    assert named.stdout.startswith("approved") and named.stderr == ""


def test_past_transcripts_are_summed_up_with_each_call_once(try_rules, project, home):
    folder = home / ".claude/projects/shop"
    first = [
        ("1", "Bash", {"command": f"cd {project}/src && pytest -q 2>&1 | tail -5"}, False),
        ("2", "Bash", {"command": "git commit -m Wrong"}, True),
        ("3", "Bash", {"command": "ls && docker compose up"}, False),
        ("4", "Bash", {"command": "pytest", "dangerouslyDisableSandbox": True}, False),
    ]
    save_transcript(folder / "a.jsonl", project, *first)
    save_transcript(folder / "resumed.jsonl", project, *first, ("5", "Bash", {"command": "sudo ls"}, False))
    save_transcript(folder / "a/subagents/agent-1.jsonl", project, ("6", "Edit", {"file_path": f"{project}/a"}, False))
    os.utime(folder / "resumed.jsonl", (0, 0))

    summary = json.loads(try_rules("--transcripts", "--json").stdout)
    assert summary["calls"] == {
        "command": {"allow": 2, "deny": 1, "ask": 2},
        "write": {"allow": 1, "deny": 0, "ask": 0},
    }
    assert (summary["rejected"], summary["unmatched"]) == ({"git commit -m Wrong": 1}, {"docker compose": 1})
    assert summary["transcripts"] == 3 and summary["rules"]['allow command = "tail *"'] == 1
    assert (
        "Commands: 5. 2 approved (40.0%), 1 refused (20.0%), 2 left to you (40.0%)."
        in try_rules("--transcripts").stdout
    )
    assert "Commands: 4." in try_rules("--transcripts", "--days", "7").stdout
    listed = try_rules("--transcripts", "--list", str(folder / "a.jsonl"), "missing.jsonl")
    assert len(listed.stdout.splitlines()) == 4
    assert listed.returncode == 1 and "Cannot read missing.jsonl" in listed.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "Give a shell line"), (["--transcripts"], "No transcript"), (["--dir", "gone", "ls"], "is not a folder")],
)
def test_a_mistake_is_named(try_rules, arguments, cause):
    done = try_rules(*arguments)
    assert done.returncode != 0 and cause in done.stderr and "Traceback" not in done.stderr
