"""Records the answers that tests/claude/recorded_answers.py describes. Each is typed by the product's own steps."""

import re
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from panewatch.model import QuestionReply, Reply
from tests.claude.recorded_answers import CLAUDE, Recorded, plain
from tests.heavy_use.steps import ask
from tests.live import dialogs
from tests.live.dialogs import DATABASE, EXTRAS, PATIENCE
from tests.rig.base import until

YES, NO = Reply("yes"), Reply("no")
BOTH = Reply(questions=(QuestionReply(("SQLite",)), QuestionReply(("Cache", "Search"))))
BOTH_IN_WORDS = Reply(questions=(QuestionReply(text="1 of each"), QuestionReply(("Queue",), "Mail")))
WORDY_LABELS = [
    f"{name}, with a replica in each of the three regions and a nightly backup to cold storage" for name in "ABCD"
]
WORDY = ask("Which of the many stores that we have looked at should hold the carts?", "Carts", WORDY_LABELS)
SECOND_IS_WORDY = Reply(questions=(QuestionReply(("Postgres",)), QuestionReply((WORDY_LABELS[1],))))
TALL = "\n".join(f"make part{number}" for number in range(60))
LINES = "\n".join(f"Point {number}" for number in range(1, 7))


class Recorder:
    def __init__(self, agent, folder):
        self.agent, self.rig, self.folder = agent, agent.rig, folder

    def capture(self):
        return self.rig.tmux("capture-pane", "-p", "-e", "-t", self.agent.pane)

    def resize(self, width, height):
        self.rig.tmux("resize-window", "-t", self.agent.pane, "-x", str(width), "-y", str(height))
        time.sleep(1)

    def answer(self, name, call_id, reply, **added):
        """`added` are the arguments that the client adds to the call when it logs it."""
        time.sleep(1.5)  # A key in a dialog's first moment is ignored.
        blocks = (block for message in self.rig.api.served for block in message["content"])
        call = next((block for block in blocks if call_id and block.get("id") == call_id), {"name": "", "input": {}})
        arguments = {**call["input"], **added}
        record = Recorded(self.rig.version, str(self.rig.project), call["name"], arguments, reply, [self.capture()])
        steps, record.captures = CLAUDE.answerer.dialog_steps(record.captures[0], record.agent, reply), []
        for step in steps:
            until(lambda step=step: step.is_due(self.capture()), f"{name}: {step.key or 'a paste'}", 10)
            time.sleep(0.4)
            record.captures.append(self.cropped(self.capture()))
            self.send(step)
        until(lambda: CLAUDE.answerer.box(self.capture()), f"{name}: the dialog to close", PATIENCE)
        written = msgspec.json.format(msgspec.json.encode(record).decode(), indent=1)
        written = written.replace(str(self.rig.work), "/srv/demo")
        (self.folder / f"{self.rig.version}-{name}.json").write_text(written + "\n")
        time.sleep(2)

    def cropped(self, capture):
        """Blanks the client's welcome, which has the scratch folder's path in a shortened form."""
        rows = capture.split("\n")
        top = next((at for at, row in enumerate(rows) if re.match("❯ |─{20}$|▔{20}", plain(row))), 0)
        return "\n" * top + "\n".join(rows[top:])

    def send(self, step):
        if step.text:
            self.rig.tmux("set-buffer", "--", step.text)
            self.rig.tmux("paste-buffer", "-p", "-r", "-d", "-t", self.agent.pane)
        else:
            self.agent.keys(step.key)


def record_current(rig, folder):
    rig.configure(trusted=False)
    agent = rig.start("--permission-mode", "plan", ready="(?i)trust")
    it = Recorder(agent, folder)
    it.answer("trust", None, Reply(options=("Yes, I trust this folder",)))
    it.answer("plan-words", dialogs.offer_plan(agent), Reply("no", text="Use cents"), plan=dialogs.PLAN)
    it.answer("plan-yes", dialogs.open_dialog(agent, dialogs.LEAVE_PLAN_MODE), YES, plan=dialogs.PLAN)
    it.answer("command-no", dialogs.ask_to_run(agent, "make build"), NO)
    it.answer("command-words", dialogs.ask_to_run(agent, "make clean"), Reply("no", text="1 moment\n❯ 1. Yes"))
    it.answer("edit-yes", dialogs.ask_to_edit(agent, "src/users.py", "{}", "[]"), YES)
    it.answer("fetch-words", dialogs.ask_to_fetch(agent), Reply("no", text="/docs is old"))
    it.answer("question", dialogs.ask_questions(agent, DATABASE), Reply(options=("SQLite",)))
    it.answer("questions-words", dialogs.ask_questions(agent, DATABASE, EXTRAS), BOTH_IN_WORDS)
    it.resize(40, 12)
    it.answer("small-questions", dialogs.ask_questions(agent, DATABASE, EXTRAS), BOTH)
    it.answer("small-question-words", dialogs.ask_questions(agent, DATABASE), Reply(text=LINES))
    it.answer("small-wordy-question", dialogs.ask_questions(agent, WORDY), Reply(options=(WORDY_LABELS[2],)))
    it.resize(40, 24)
    it.answer("narrow-wordy-questions", dialogs.ask_questions(agent, DATABASE, WORDY), SECOND_IS_WORDY)
    it.resize(40, 16)
    it.answer("small-command-words", dialogs.ask_to_run(agent, "make lint"), Reply("no", text=LINES))
    it.resize(120, 24)
    it.answer("tall-command-no", dialogs.ask_to_run(agent, TALL), NO)


def record_old(rig, folder):
    agent = rig.start("--permission-mode", "plan")
    it = Recorder(agent, folder)
    it.answer("plan-yes", dialogs.offer_plan(agent), YES, plan=dialogs.PLAN)
    it.answer("command-words", dialogs.ask_to_run(agent, "make clean"), Reply("no", text=LINES))
    it.answer("questions", dialogs.ask_questions(agent, DATABASE, EXTRAS), BOTH)
    it.answer("multi-select", dialogs.ask_questions(agent, EXTRAS), Reply(options=("Queue",)))


if __name__ == "__main__":
    for client, record in (("claude", record_current), ("claude-old", record_old)):
        with tempfile.TemporaryDirectory() as scratch, dialogs.rig_for(Path(scratch), client) as rig:
            try:
                record(rig, Path(sys.argv[1]))
            except Exception:
                print(rig.agents[-1].screen())
                raise
