"""Tracks where a conversation stands, folded from its entries."""

import os.path
from enum import StrEnum
from typing import Any, ClassVar

from msgspec import Struct, field
from msgspec.structs import replace

from panewatch.core import entries
from panewatch.core.context_window import ContextSize
from panewatch.core.entries import MOST_AT_ONCE
from panewatch.core.loops import Loops
from panewatch.core.turn_work import TurnWork
from panewatch.model import FILE_CHANGES, LONGEST_TASK, MOST_TASKS, Action, State, ToolCall
from panewatch.printable import cut
from panewatch.text.checkboxes import has_checkbox
from panewatch.text.letters import last_letters
from panewatch.text.message_tags import is_from_person
from panewatch.text.titles import title_of_prompt

# A call or a result whose other half has not come by the first prompt after this long never will.
_UNPAIRED_SECONDS = 60.0
_LONGEST_TITLE = 100
_LATE_SECONDS = 10.0
# Prompts that were queued are written one after another within this time.
_TOGETHER_SECONDS = 1.0
_MOST_DOCUMENTS = 8
_MOST_CHANGED_FILES = 100
_MOST_SCHEDULES = 100
_MOST_ANSWERS = 8
_ANSWER_ENDS = 4000  # characters kept of each end of a long answer
_DOCUMENT_SUFFIXES = (".md", ".markdown", ".mdx", ".txt")


class Turn(StrEnum):
    NONE = "none"
    OPEN = "open"
    ANSWERED = "answered"  # the last thing is an answer, and the client has not said whether more will come
    ENDED = "ended"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


_CLOSED = (Turn.ENDED, Turn.INTERRUPTED)
# To look up a member of an enum is slow, and these are wanted for nearly every entry.
_OPEN, _ANSWERED, _COMMAND = Turn.OPEN, Turn.ANSWERED, Action.COMMAND


class Unanswered(Struct):
    call: ToolCall
    at: float
    side: bool
    touches_checkbox: bool
    abandoned: bool = False  # it no longer runs, but a late result would still count


class Document(Struct):
    """A text file that the agent wrote or edited."""

    touched_checkbox: bool
    ticked_in_turn: int  # the last turn in which it did, or -1


class Conversation(Struct):
    """What a client's log has told so far. `apply` changes it in place, since a log may have millions of entries."""

    # If not, it leaves out what only the watching of a running agent needs.
    is_watched: ClassVar[bool] = True

    turn: Turn = Turn.NONE
    turn_number: int = 0
    last_at: float = 0.0  # of its own last entry
    last_any_at: float = 0.0  # subagents' too
    rested_at: float = 0.0  # when nothing at all was last known to run
    last_result_at: float = 0.0  # of its own calls
    title: str = ""  # the client's, or else the start of the first prompt
    given_name: str = ""  # what the person named it
    answer: str = ""
    answered_at: float = 0.0
    previous_answer: str = ""  # the last one, while `answer` is empty because the work has gone on
    earlier_answers: list[str] = []  # the `last_letters` of those that ended the turns before
    # How a turn ended that others have followed with no word from the person, such as one for a task's notice:
    # `interrupted`, which only the person lifts, or else `asked`, `complete` or `complete_unless_tasks`, which also
    # end when the agent changes a file.
    earlier_ending: str = ""
    error: entries.ApiError | None = None
    retry_at: float | None = None
    model: str = ""
    model_since: float = 0.0  # when that model took over from another
    version: str = ""
    context_tokens: int | None = None
    context_window: int | None = None  # where the client logs it with each turn
    shown_context_size: ContextSize | None = None  # where it gives it only when the person asks
    actions: int = 0  # writes, edits and commands
    calls: dict[str, Unanswered] = {}
    # A client may write a quick tool's result before the call, and the call before the prompt.
    early_results: dict[str, entries.Result] = {}
    documents: dict[str, Document] = {}  # by path, the latest last
    # When it or a subagent last changed each, the latest last. It is replaced, not changed, so records may share it.
    changed_files: dict[str, float] = {}
    delivered_at: float = 0.0  # when it or a subagent last committed, pushed or opened a pull request
    tasks: dict[str, bool] = {}
    task_texts: dict[str, str] = {}
    finished_tasks_in_turn: int = -1
    shells: dict[str, float] = {}  # in the background, with when each began
    agents: dict[str, float] = {}
    schedules: dict[str, float] = {}  # when each next sets it going
    goes_on_after_limit: bool = False
    teammate: entries.TeammateStarted | None = None  # the latest that it started
    continued_in: str = ""  # the session id under which it goes on in the background
    loops: Loops = field(default_factory=Loops)
    work: TurnWork = field(default_factory=TurnWork)

    @property
    def awaits_first_reply(self) -> bool:
        """Nothing has followed its prompt. An interrupt at that point leaves no record."""
        return self.turn is Turn.OPEN and self.last_at == self.work.began_at

    def own_pending(self) -> list[ToolCall]:
        """Its own calls that still run or wait."""
        return [each.call for each in self.calls.values() if not each.side and not each.abandoned]

    def pending(self) -> list[ToolCall]:
        """Those, and then its subagents'."""
        return self.own_pending() + [
            each.call for each in self.calls.values() if each.side and each.at >= self.rested_at
        ]

    def apply(self, entry: entries.Entry, side: bool) -> tuple[ToolCall, entries.Result] | None:
        """Returns a call and its result, if this is the later of the two."""
        if entry.at > self.last_any_at:
            self.last_any_at = entry.at
        # Nearly all entries are of these kinds, and an `isinstance` or a `case` that fails is slow for a Struct.
        if type(entry) is entries.Usage:
            if not side:
                if entry.model and entry.model != self.model:
                    self.model, self.model_since = entry.model, entry.at if self.model else 0.0
                self.context_tokens = entry.prompt_size or self.context_tokens
            return None
        if type(entry) is entries.Called:
            self._called(entry, side)
            early = self.early_results.pop(entry.call.id, None)
            answered = self._answered(early) if early else None
            if not side:
                self._go_on()
                self.last_at = entry.at or self.last_at
            return answered
        if type(entry) is entries.Result:
            answered = self._answered(entry)
            if not side:
                self.last_result_at, self.last_at = entry.at, entry.at or self.last_at
                if self.turn is _ANSWERED and entry.outcome != "rejected":
                    self._go_on()
            return answered
        if type(entry) is entries.BackgroundEnded:
            self.agents.pop(entry.id, None)
            self.shells.pop(entry.id, None)
        elif not side:
            self._follow_turn(entry)
        return None

    def _follow_turn(self, entry: entries.Entry) -> None:
        match entry:
            case entries.Thought():
                self._go_on()
            case entries.Answer():
                self._go_on()
                is_long = len(entry.text) > 2 * _ANSWER_ENDS
                self.answer = f"{entry.text[:_ANSWER_ENDS]}\n…\n{entry.text[-_ANSWER_ENDS:]}" if is_long else entry.text
                self.answered_at, self.previous_answer = entry.at, ""
                if entry.final:
                    self._close(Turn.ENDED, entry.at)
                elif entry.final is None:
                    self.turn = Turn.ANSWERED
            case entries.Prompt():
                self._prompted(entry)
            case entries.TurnEnded():
                self._turn_ended(entry)
            case entries.Interrupted():
                self._close(Turn.INTERRUPTED, entry.at)
            case entries.ApiError():
                self._keep_ending()
                self._close(Turn.FAILED, entry.at)
                self.error, self.goes_on_after_limit = entry, False
            case entries.Retrying():
                self._go_on()
                self.retry_at = entry.at + entry.seconds
            case entries.Compacted():
                self.context_tokens = entry.context_tokens
                if self.turn is Turn.FAILED:
                    self.turn, self.error, self.answer = Turn.ENDED, None, ""
            case entries.Tasks():
                self._change_tasks(entry)
            case _:
                self._note(entry)
                return
        self.last_at = entry.at or self.last_at

    def _note(self, entry: entries.Entry) -> None:
        """The entries that are no step of a turn."""
        match entry:
            case entries.About():
                self.model, self.version = entry.model or self.model, entry.version or self.version
                self.context_window = entry.context_window or self.context_window
            case entries.BackgroundStarted():
                running = self.agents if entry.is_agent else self.shells
                running[entry.id] = entry.at
                _trim(running, MOST_AT_ONCE)
                self.work.used_background = True
            case entries.Titled(by_person=True):
                self.given_name = entry.title[:_LONGEST_TITLE]
            case entries.Titled():
                self.title = cut(entry.title, _LONGEST_TITLE)
            case entries.Scheduled():
                # One that was due by now has run, even if the record of that does not name it.
                self.schedules = {key: at for key, at in self.schedules.items() if key != entry.id and at > entry.at}
                if entry.next_at:
                    self.schedules[entry.id] = entry.next_at
                    _trim(self.schedules, _MOST_SCHEDULES)
            case entries.ContextSized():
                self.shown_context_size = entry.size
            case entries.LimitWait():
                self.goes_on_after_limit = entry.goes_on
            case entries.ShellCommand() if self.awaits_first_reply:
                self.earlier_ending = "interrupted"
            case entries.TeammateStarted():
                self.teammate = entry
            case entries.MovedToBackground():
                self.continued_in = entry.session_id

    def _keep_ending(self) -> None:
        """Notes how the last turn ended, before something other than the person begins the next."""
        if self.turn is Turn.INTERRUPTED:
            self.earlier_ending = "interrupted"
        elif self.is_watched and self.answer and self.earlier_ending in ("", "complete_unless_tasks"):
            # Its patterns take longer to compile than a report takes to read a day's logs.
            from panewatch.core.turn_ending import turn_ending

            finished_tasks = self.finished_tasks_in_turn == self.turn_number
            # Whether a spec has open tasks is not in the log.
            with_tasks, without = (turn_ending(self.answer, self.work, finished_tasks, each) for each in (True, False))
            if with_tasks.state is State.COMPLETE:
                self.earlier_ending = "complete"
            elif with_tasks.reason:
                self.earlier_ending = "asked"
            elif without.state is State.COMPLETE:
                self.earlier_ending = "complete_unless_tasks"

    def _go_on(self) -> None:
        if self.turn in _CLOSED:
            self._keep_ending()
        self._open()

    def _open(self) -> None:
        self.previous_answer = self.answer or self.previous_answer
        self.turn, self.answer, self.error, self.retry_at = _OPEN, "", None, None

    def _prompted(self, prompt: entries.Prompt) -> None:
        if prompt.typed and is_from_person(prompt.text):
            self.earlier_ending = ""
        elif self.awaits_first_reply and prompt.at - self.last_at > _TOGETHER_SECONDS:
            self.earlier_ending = "interrupted"
        elif self.turn is not Turn.OPEN:
            self._keep_ending()
        if prompt.typed:
            self.turn_number, self.continued_in = self.turn_number + 1, ""
            if self.answer and self.is_watched:
                self.earlier_answers = [*self.earlier_answers[1 - _MOST_ANSWERS :], last_letters(self.answer)]
            self.loops.forget()
            self._forget_unpaired(prompt.at - _UNPAIRED_SECONDS)
            if self.turn_number == 1 and not self.title:
                self.title = cut(title_of_prompt(prompt.text), _LONGEST_TITLE)
        if not 0 < self.last_at - prompt.at < _LATE_SECONDS:
            if prompt.typed or self.turn is not Turn.OPEN:
                self.work.begin(prompt)
            self._open()
            if prompt.typed:
                self._abandon_calls()

    def _forget_unpaired(self, before: float) -> None:
        def is_over(each: Unanswered) -> bool:
            return each.at < before and (each.abandoned or (each.side and each.at < self.rested_at))

        self.calls = {key: each for key, each in self.calls.items() if not is_over(each)}
        self.early_results = {key: each for key, each in self.early_results.items() if each.at >= before}

    def _turn_ended(self, ended: entries.TurnEnded) -> None:
        if ended.background_agents is not None:
            _trim(self.agents, ended.background_agents)
            for number in range(len(self.agents), min(ended.background_agents, MOST_AT_ONCE)):
                self.agents[f"unnamed {number}"] = ended.at
        self._close(self.turn if self.turn in (Turn.FAILED, Turn.INTERRUPTED) else Turn.ENDED, ended.at)

    def _close(self, how: Turn, at: float) -> None:
        self.turn, self.retry_at = how, None
        self._abandon_calls()
        if not self.agents:
            self.rested_at = at

    def _abandon_calls(self) -> None:
        for each in self.calls.values():
            each.abandoned |= not each.side

    def _called(self, called: entries.Called, side: bool) -> None:
        touches = (
            self.is_watched and bool(called.written) and _is_document(called.call) and has_checkbox(called.written)
        )
        self.calls[called.call.id] = Unanswered(called.call, called.at, side, touches)
        if len(self.calls) > MOST_AT_ONCE:
            _trim(self.calls, MOST_AT_ONCE)

    def _answered(self, result: entries.Result) -> tuple[ToolCall, entries.Result] | None:
        if not (waiting := self.calls.pop(result.call_id, None)):
            self.early_results[result.call_id] = replace(result, text=result.text[:200])
            _trim(self.early_results, MOST_AT_ONCE)
            return None
        call = waiting.call
        self.work.note(call, result, waiting.side)
        if not self.is_watched:
            return call, result
        if self.work.delivered_at:
            self.delivered_at = max(self.delivered_at, self.work.delivered_at)
        changed_a_file = result.outcome == "ok" and call.action in FILE_CHANGES
        if changed_a_file:
            self.loops.forget()
            if not waiting.side and self.earlier_ending != "interrupted":
                self.earlier_ending = ""
        elif result.outcome != "rejected" and not waiting.side:
            self.loops.note(call, result.text if result.outcome == "failed" else None)
        self.actions += changed_a_file or (call.action is _COMMAND and result.outcome != "rejected")
        if changed_a_file and call.target:
            self._note_change(waiting, result.at or waiting.at)
        return call, result

    def _note_change(self, change: Unanswered, at: float) -> None:
        path = os.path.normpath(os.path.join(change.call.cwd, change.call.target))
        self.changed_files = files = dict(self.changed_files)
        files[path] = max(files.pop(path, 0.0), at)
        _trim(files, _MOST_CHANGED_FILES)
        if _is_document(change.call):
            document = self.documents.pop(path, None) or Document(False, -1)
            self.documents[path] = Document(True, self.turn_number) if change.touches_checkbox else document
            if len(self.documents) > _MOST_DOCUMENTS:
                # However many notes it writes, the checklist stays known.
                del self.documents[min(self.documents, key=lambda each: self.documents[each].touched_checkbox)]

    def _change_tasks(self, change: entries.Tasks) -> None:
        had_open = not all(self.tasks.values())
        # A client drops a finished list, so that the next task begins a new one.
        begins_anew = (
            not had_open and self.finished_tasks_in_turn != self.turn_number and False in change.tasks.values()
        )
        merged = {**({} if change.whole or begins_anew else self.tasks), **change.tasks}
        self.tasks = {task: done for task, done in merged.items() if done is not None}
        texts = {**({} if change.whole else self.task_texts), **change.texts}
        self.task_texts = {task: texts[task][:LONGEST_TASK] for task in [*self.tasks][:MOST_TASKS] if task in texts}
        if not all(self.tasks.values()):
            self.finished_tasks_in_turn = -1
        elif had_open and True in change.tasks.values():
            self.finished_tasks_in_turn = self.turn_number


class PastConversation(Conversation):
    """One that is read only for its figures, its title and how it ended."""

    is_watched: ClassVar[bool] = False


def _is_document(call: ToolCall) -> bool:
    return call.target.lower().endswith(_DOCUMENT_SUFFIXES)


def _trim(latest_last: dict[str, Any], size: int) -> None:
    while len(latest_last) > size:
        del latest_last[next(iter(latest_last))]
