"""What the real Claude Code asks, and what it has done, as the API gives them."""

import contextlib
import json
import re

import pytest

from tests.live.test_conversations_and_needs import CLAUDE, approve_touch, ask
from tests.rig.driver import Rig
from tests.rig.mock_api import reply, text, tool
from tests.rig.scenarios import bash, load, turn
from tests.support.exporter import Exporter
from tests.support.waiting import until

DETAIL = "/api/agents/shop-api/detail"
PLAN = f"""# The **discount** plan

| Stage | What happens |
|---|---|
| First | {"Reconsider every [calculation](https://example.com/totals) &amp; its `rounding_mode`. " * 3} |

1. Outer
   1. Nested ~~removed~~ <b>marked</b>

```python
def discount(total): ...
```
- Another step, café 日本語
"""


@pytest.fixture
def rig(tmux, home):
    with Rig(CLAUDE, home / "rig", tmux.socket) as rig:
        yield rig


def test_each_request_is_whole_and_is_the_dialogs_own(rig, tmux, home):
    agent = rig.start(size=(80, 24), env={"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"})
    notes = rig.project / "notes.txt"
    notes.write_text("one\ntwo = 2\nthree\n")

    def until_asked(**wanted):
        def matching():
            needs = ask(exporter, "/api/needs")
            return next((each for each in needs if wanted.items() <= (each["request"] or {}).items()), None)

        return until(matching, lambda: f"{wanted} in {ask(exporter, '/api/needs')}\n{agent.screen()}", 60)

    def close_with(key):
        """The client drops a key that comes just after a dialog opens."""
        for _ in range(10):
            agent.keys(key)
            with contextlib.suppress(AssertionError):
                return until(lambda: "esc to cancel" not in agent.screen(), timeout=5)
        raise AssertionError(agent.screen())

    def refuse():
        close_with("Escape")
        exporter.until_state("shop-api", "idle", "interrupted")

    with Exporter(home, tmux.socket, rig.config) as exporter:
        tall = "\n".join(f"touch file-number-{number}" for number in range(60))
        turn(agent, "Make the files", reply(bash("touch one"), bash(tall, "Make sixty")))
        until_asked(command="touch one")
        approve_touch(agent, "one")
        need = until_asked(command=tall, description="Make sixty", isCut=False)
        exporter.stop()
        exporter.start()
        again = until_asked(command=tall)
        assert (again["id"], again["mark"]) == (need["id"], need["mark"])
        assert "file-number-59" in ask(exporter, "/api/agents/shop-api/screen")["text"]
        refuse()

        turn(agent, "Be odd", reply(bash("touch '<b>x</b>' \u202egpj.sh\t\u200b日本語")))
        until_asked(command="touch '<b>x</b>' <U+202E>gpj.sh\t<U+200B>日本語")
        refuse()

        read, long_line = reply(tool("Read", file_path=str(notes))), "word " * 60 + "end"
        turn(agent, "Edit", read, reply(tool("Edit", file_path=str(notes), old_string="= 2", new_string=long_line)))
        until_asked(diff=f"--- {notes}\n+++ {notes}\n@@ in one place @@\n-= 2\n+{long_line}")
        refuse()

        many = "".join(f"\t- line {number} {'*' * number}\n" for number in range(90))
        turn(agent, "Edit more", reply(tool("Edit", file_path=str(notes), old_string="one\n", new_string=many)))
        assert until_asked(path=str(notes), isCut=False)["request"]["diff"].count("\n+\t- line") == 90
        refuse()

        turn(agent, "Replace", reply(tool("Write", file_path=str(notes), content="one\nfour\n")))
        until_asked(diff=f"--- {notes}\n+++ {notes}\n@@ the whole file is replaced by @@\n+one\n+four")
        tasks = [reply(tool("TaskCreate", subject=each, description=each)) for each in ("Add tax", "Round it")]
        rig.api.push(*load(rig, "TaskCreate"), *tasks, reply(text("Shall I begin with the tax?")))
        close_with("Enter")
        exporter.until_state("shop-api", "idle", "asked")
        detail = ask(exporter, DETAIL)
        assert detail["lastAnswer"] == "Shall I begin with the tax?"
        assert detail["changedFiles"] == [{"path": str(notes), "alsoChangedBy": []}]
        assert detail["tasks"] == [{"text": "Add tax", "done": False}, {"text": "Round it", "done": False}]

        planner = rig.start("--permission-mode", "plan", "-n", "planner", size=(80, 24))
        turn(planner, "Plan it", reply(text("I will draft a plan.")))
        planner.expect("draft a plan")
        path = re.search(r"/[\w/.-]+/plans/[\w-]+\.md", json.dumps(rig.api.last_request["messages"]))[0]
        drafting = [*load(rig, "ExitPlanMode"), reply(tool("Write", file_path=path, content=PLAN))]
        turn(planner, "Go on", *drafting, reply(tool("ExitPlanMode")))
        until_asked(plan=PLAN, isCut=False)
    assert "file-number" not in exporter.log.read_text()
