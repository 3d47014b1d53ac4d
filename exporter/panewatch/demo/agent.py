"""One simulated agent. Each method is something the client does, which shows on its screen and in its files."""

import functools
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar

from panewatch.demo import screen, tools
from panewatch.demo.client import DEFAULT_MODEL, SimulatedClient
from panewatch.demo.dialogs import Permission, Plan, Trust
from panewatch.demo.machine import Machine, Placement
from panewatch.demo.questions import Questions
from panewatch.demo.transcript import Transcript, new_id, reset_hour, text_block
from panewatch.model import Option, Question

_COUNTED = {"Bash": "commands", "Read": "files_read", "Write": "files_written", "Edit": "files_edited"}
_ERRORS = {
    "api": ("server_error", 529, "API Error: 529 Overloaded. This is a server-side issue, usually temporary."),
    "rate_limit": ("rate_limit", 429, "API Error: Request rejected (429) · You have reached your usage limit"),
    "auth": ("authentication_failed", 401, "Invalid API key · Fix external API key"),
    "billing": ("billing_error", 400, "Credit balance is too low"),
    "context": ("invalid_request", 400, "Prompt is too long"),
}
_P = ParamSpec("_P")
_R = TypeVar("_R")


def _shown(action: Callable[Concatenate["SimulatedAgent", _P], _R]) -> Callable[Concatenate["SimulatedAgent", _P], _R]:
    @functools.wraps(action)
    def act(agent: "SimulatedAgent", /, *args: _P.args, **options: _P.kwargs) -> _R:
        with agent.lock:
            outcome = action(agent, *args, **options)
            agent.publish()
            return outcome

    return act


class SimulatedAgent(SimulatedClient):
    """An agent that stands still between the calls that a script or a test makes on it."""

    @_shown
    def tick(self, advancing: bool = True) -> None:
        """The next frame of the spinner. While the model is awaited and `advancing`, the token count rises."""
        self.screen.beat += 1
        if self._turn and advancing and not (self._turn.call or self._turn.notice):
            self._turn.tokens += self._random.randint(3, 12)

    @_shown
    def opening(self, rows: Sequence[str]) -> None:
        """What the client shows before it has a session file, until `ready`."""
        self._opening = rows

    @_shown
    def trust(self) -> None:
        self._opening = ()
        self.show_dialog(Trust(str(self.cwd)))

    @_shown
    def ready(self) -> None:
        if self._opening is not None:
            self._opening = None
            self.show_dialog(None)

    @_shown
    def prompt(self, text: str = "Carry on") -> None:
        self.counts["turns"] += 1
        self.transcript.prompt(text, self.bulk)
        if self.topic and not self.transcript.has_title:
            self.transcript.title(self.topic)
            self.title(self.topic)
        self.screen.add("❯ ", text)
        self._busy().notice = None

    @_shown
    def think(self, seconds: float = 2.0) -> None:
        """The block is recorded, as `seconds` long, with the next call or answer."""
        turn = self._busy()
        turn.thought, turn.notice = seconds, None

    def say(self, text: str) -> None:
        """Words in mid-turn. They are shown and recorded with the next call."""
        self._busy().remark = text

    @_shown
    def call(self, /, tool: str, target: str = "", *, ask: bool = False, **arguments: Any) -> None:
        """`target` is a command, a pattern, or a path within `cwd`. With `ask`, a permission dialog opens."""
        arguments = tools.arguments_of(tool, target, self.cwd, arguments, ask)
        self._call(tool, target, arguments)
        if ask:
            self.show_dialog(Permission(tool, target, arguments.get("description", ""), tools.drawn_change(arguments)))
        else:
            self._note_start()

    def question(
        self, text: str = "Which database should I use?", choices: Sequence[str] = ("Postgres", "SQLite")
    ) -> None:
        self.questions(Question(text, "Choice", tuple(Option(each, description=f"Use {each}") for each in choices)))

    @_shown
    def questions(self, *asked: Question) -> None:
        self._call("AskUserQuestion", "", tools.question_arguments(asked))
        self.show_dialog(Questions(asked))

    @_shown
    def plan(self, text: str = "1. Add a helper\n2. Write tests") -> None:
        file = "plans/plan.md"
        self._call("ExitPlanMode", "", {"plan": text, "planFilePath": str(self.machine.claude_dir / file)})
        self.show_dialog(Plan(text, f"~/.claude/{file}"))

    @_shown
    def approve(self, answers: Mapping[str, str] | None = None) -> None:
        """A tool that was allowed runs until `result`. A question or a plan is settled at once."""
        self.show_dialog(None)
        call, self._busy().was_allowed = self._pending(), True
        if call.tool == "AskUserQuestion":
            text, details = tools.answered(call.arguments, answers or {})
            self._result(text, False, details)
            self.answers = {**self.answers, **details["answers"]}
            given = (f"  ⎿  · {question} → {answer}" for question, answer in details["answers"].items())
            self.screen.add("● ", "Answered Claude's questions:", *given)
        elif call.tool == "ExitPlanMode":
            text, details = tools.plan_approved(call.arguments)
            self._result(text, False, details)
            self.screen.add("● ", "User approved Claude's plan")
        else:
            self._note_start()

    @_shown
    def refuse(self, feedback: str = "") -> None:
        """No, at a dialog. With words for what to do instead, the turn goes on."""
        if not feedback:
            self.interrupt()
            return
        self._reject(feedback)
        self.screen.add("  ⎿  ", f"Rejected: {feedback}")

    @_shown
    def interrupt(self) -> None:
        """Esc, at a dialog or in mid-turn."""
        cause = " for tool use" * bool(self._busy().call)
        self._reject("")
        self.transcript.user([text_block(f"[Request interrupted by user{cause}]")])
        self.screen.add("∷ ", "Interrupted · What should Claude do instead?")
        self._turn = None

    @_shown
    def result(self, /, text: str = "ok", *, failed: bool = False, **details: Any) -> None:
        # A dialog numbers a change from 1, and the result must agree with it.
        first_line = 1 if self._busy().was_allowed else self._random.randint(8, 80)
        call = self._result(text, failed, details)
        if call.tool in _COUNTED and (call.tool == "Bash" or not failed):
            self.counts[_COUNTED[call.tool]] += 1
        self.counts["tool_errors"] += failed
        change = [] if failed else tools.drawn_change(call.arguments, first_line)
        self.screen.output.extend(["", *screen.finished(call.tool, call.target, change)])

    def use(self, tool: str, target: str = "", text: str = "ok", *, failed: bool = False, **arguments: Any) -> None:
        """A call and its result."""
        self.call(tool, target, **arguments)
        self.result(text, failed=failed)

    @_shown
    def answer(self, text: str = "Here is what I found.") -> None:
        """Ends the turn."""
        elapsed = time.monotonic() - self._busy().began
        self._message(text_block(text))
        self.transcript.add("system", subtype="turn_duration", durationMs=round(elapsed * 1000), isMeta=False)
        self.screen.add("● ", text)
        still_running = f" · {screen.shells(len(self._shells))} still running" if self._shells else ""
        self.screen.add("✻ ", f"Worked for {screen.duration(elapsed)}{still_running}")
        self._turn = None

    @_shown
    def retry(self, attempt: int = 1, seconds: int = 9) -> None:
        self._busy().notice = f"529 Overloaded · retrying in {seconds}s · attempt {attempt}/10"

    @_shown
    def compact(self) -> None:
        """It goes on until the next `think`, call or answer."""
        self._busy().notice, self._context = "Compacting conversation… (2s · ↓ 29 tokens)", 24_000

    @_shown
    def error(self, reason: Literal["api", "rate_limit", "auth", "billing", "context"] = "api", text: str = "") -> None:
        """The API fails for good, which ends the turn."""
        kind, status, usual = _ERRORS[reason]
        text = text or usual
        self.counts["api_errors"] += 1
        self.transcript.api_error(kind, status, text)
        if text.startswith("API Error"):
            self.screen.add("∷ ", text)
        else:
            self.screen.output.append(f"  ⎿  {text}")
        self._turn = None

    def usage_limit(self, hours: int = 2) -> float:
        """Returns when it resets: at the top of the hour, `hours` from now."""
        reset = (self.machine.clock() // 3600 + hours) * 3600
        self.error("rate_limit", f"You've hit your limit · resets {reset_hour(reset)}")
        return reset

    @_shown
    def tasks(self, *subjects: str) -> None:
        """Adds to the client's own list, in mid-turn."""
        for subject in subjects:
            self._last_task += 1
            self._call("TaskCreate", subject, {"subject": subject, "description": subject})
            self._result(f"Task #{self._last_task} created", False, {"task": {"id": str(self._last_task)}})
            self._tasks[self._last_task] = (subject, "pending")
        self._save_tasks()

    @_shown
    def finish_task(self) -> None:
        """Completes the first open task. As in the real client, the list's files go when none is open."""
        number = min(number for number, (_, status) in self._tasks.items() if status != "completed")
        self._call("TaskUpdate", "", {"taskId": str(number), "status": "completed"})
        self._result(f"Updated task #{number} status", False, {"success": True, "taskId": str(number)})
        self._tasks[number] = (self._tasks[number][0], "completed")
        if all(status == "completed" for _, status in self._tasks.values()):
            self._tasks.clear()
        self._save_tasks()

    @_shown
    def background(self, command: str = "npm run dev") -> None:
        """Starts a shell that outlives the turn."""
        self.call("Bash", command, run_in_background=True)
        self._shells.append((task := new_id("b")[:9], self._pending().id))
        self.result(f"Command running in background with ID: {task}.", backgroundTaskId=task)

    @_shown
    def background_ends(self) -> None:
        """The oldest shell ends, which sets the model going."""
        task, call = self._shells.pop(0)
        facts = f"<task-id>{task}</task-id>\n<tool-use-id>{call}</tool-use-id>\n<status>completed</status>"
        self.transcript.user(
            f"<task-notification>\n{facts}\n</task-notification>", origin={"kind": "task-notification"}
        )
        self.screen.add("● ", "Background command completed (exit code 0)")
        self._busy()

    @_shown
    def clear(self) -> None:
        """`/clear`: a new conversation in the same process."""
        self._tasks.clear()
        self._save_tasks()
        self.transcript.flush()
        self.transcript = Transcript(self.machine, self.cwd)
        self.transcript.user("<command-name>/clear</command-name>")
        self.screen.output.clear()
        self._context = 14_000


def start_agents(machine: Machine, placements: Sequence[Placement], models: Sequence[str] = ()) -> list[SimulatedAgent]:
    """Each is running, but shows nothing until `ready`, `trust` or a prompt."""
    panes = machine.open(placements)
    parts = zip(placements, panes, machine.launch(panes), models or [DEFAULT_MODEL] * len(placements), strict=True)
    return [SimulatedAgent(machine, *each) for each in parts]
