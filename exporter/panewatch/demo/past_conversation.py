"""Writes the transcript of a conversation that is over. It has no pane and no process, and its clock is its own."""

from collections.abc import Callable
from pathlib import Path
from random import Random

from panewatch.demo import tools
from panewatch.demo.transcript import Record, Transcript, new_id, text_block
from panewatch.model import Option, Question

_FIRST_CONTEXT = 24_000
_FULL_CONTEXT = 170_000


class PastConversation:
    """Each method adds what the client records of one step, and moves `now` on. `save` writes the file."""

    def __init__(self, claude_dir: Path, cwd: Path, model: str, began_at: float, random: Random) -> None:
        self.claude_dir, self.now = claude_dir, began_at
        self.clock: Callable[[], float] = lambda: self.now
        self.transcript = Transcript(self, cwd)
        self._cwd, self._model, self._random = cwd, model, random
        self._context, self._turn_began_at = _FIRST_CONTEXT, began_at

    def prompt(self, text: str, title: str = "") -> None:
        self._turn_began_at = self.now
        self.transcript.prompt(text, bulk=0)
        if title:
            self.transcript.title(title)

    def read(self, path: str) -> None:
        self._use("Read", {"file_path": str(self._cwd / path)}, "ok", {})

    def edit(self, path: str, added: int, removed: int) -> None:
        file = str(self._cwd / path)
        hunk = {"oldStart": 1, "oldLines": removed, "newStart": 1, "newLines": added}
        patch = [hunk | {"lines": ["-old"] * removed + ["+new"] * added}]
        arguments = {"file_path": file, "old_string": "old\n" * removed, "new_string": "new\n" * added}
        self._use("Edit", arguments, f"The file {file} has been updated.", {"filePath": file, "structuredPatch": patch})

    def run(self, command: str, output: str = "ok") -> None:
        self._use("Bash", {"command": command}, output, {"stdout": output, "stderr": "", "interrupted": False})

    def commit(self, branch: str, subject: str) -> None:
        commit_id = f"{self._random.getrandbits(28):07x}"
        self.run(f'git commit -am "{subject}"', f"[{branch} {commit_id}] {subject}\n 2 files changed")

    def open_pull_request(self, repository: str, number: int) -> None:
        address = f"https://github.com/example/{repository}/pull/{number}"
        self.run("gh pr create --fill", address)
        self.transcript.add("pr-link", prNumber=number, prUrl=address, prRepository=f"example/{repository}")

    def ask(self, question: str, choices: tuple[str, ...], waited: float) -> None:
        """The person takes the first choice, after `waited` seconds."""
        arguments = tools.question_arguments([Question(question, "Choice", tuple(map(Option, choices)))])
        self._use("AskUserQuestion", arguments, *tools.answered(arguments, {}), seconds=waited)

    def plan(self, text: str, waited: float) -> None:
        """The person approves it, after `waited` seconds."""
        arguments = {"plan": text, "planFilePath": str(self.claude_dir / "plans/plan.md")}
        self._use("ExitPlanMode", arguments, *tools.plan_approved(arguments), seconds=waited)

    def answer(self, text: str) -> None:
        self._message(text_block(text))
        elapsed_ms = round((self.now - self._turn_began_at) * 1000)
        self.transcript.add("system", subtype="turn_duration", durationMs=elapsed_ms, isMeta=False)

    def fail(self, kind: str, status: int, text: str) -> None:
        self.transcript.api_error(kind, status, text)

    def interrupt(self) -> None:
        self.transcript.user([text_block("[Request interrupted by user]")])

    def save(self) -> Path:
        self.transcript.flush()
        return self.transcript.path

    def _use(self, tool: str, arguments: Record, result: str, details: Record, seconds: float = 2) -> None:
        call_id = new_id("toolu")
        self._message({"type": "tool_use", "id": call_id, "name": tool, "input": arguments})
        self.now += seconds
        self.transcript.result(call_id, result, False, toolUseResult=details)

    def _message(self, block: Record) -> None:
        roll = self._random.randint
        self.now += roll(10, 70)
        tokens = {"input": roll(3, 120), "output": roll(400, 4000), "cache_write": roll(2000, 14_000)}
        tokens["cache_read"] = self._context
        self._context = min(self._context + tokens["cache_write"], _FULL_CONTEXT)
        self.transcript.message(self._model, block, tokens, None)
