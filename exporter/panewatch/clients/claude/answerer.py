"""Says which keys give a person's answer to Claude Code, as seen on 2.0.77 and 2.1.358."""

from collections.abc import Sequence

from msgspec.structs import replace

from panewatch.clients.answering import Step, Unanswerable
from panewatch.clients.claude.input import squeezed
from panewatch.clients.claude.menu_steps import MenuSteps
from panewatch.clients.claude.prompt import as_words, input_box, typing_steps
from panewatch.clients.claude.questions import check_untouched, question_steps
from panewatch.clients.claude.shown import CHANGED, HALF_ANSWERED, Pane, Shown
from panewatch.clients.client import Client
from panewatch.clients.keyboard import Box
from panewatch.core.requests import bounded
from panewatch.model import Agent, Reply, ReplyForm, Request


class ClaudeAnswerer:
    def __init__(self, client: Client) -> None:
        self._client, self._pane = client, Pane(client)

    def reply_forms(self, agent: Agent) -> Sequence[ReplyForm]:
        request, kind = agent.request, agent.need.kind if agent.need else ""
        if request is None or not (request.questions or request.options):
            return ()
        if request.questions:
            return ("no", "option") if agent.version.startswith(("1.", "2.0.")) else ("no", "option", "text")
        if kind == "question":  # Neither the pane nor a record shows all of it.
            return ()
        effects = [option.effect for option in request.options]
        if kind == "permission" and request.is_cut and not any(_asked(request)):
            return ("no",)  # Neither the pane nor a record shows all that a yes would allow.
        if kind in ("permission", "plan") and "once" in effects:
            return "yes", "no", "no_with_words", "option"
        return ("no", "option") if effects.count("refuse") == 1 else ("option",)

    def dialog_steps(self, capture: str, agent: Agent, reply: Reply) -> Sequence[Step]:
        shown, request = self._pane.read(capture), agent.request
        if request is None or not self.reply_forms(agent):
            raise Unanswerable("This dialog has no options that can be chosen from here. Go to its pane.")
        if not self._is_about(shown, agent, request):
            raise Unanswerable(CHANGED)
        if request.questions:
            return self._answer_questions(shown, request, reply)
        is_blind = shown.screen.reason == "permission" and not (shown.menu.has_top or any(_asked(request)))
        if is_blind and reply.choice != "no":
            raise Unanswerable("Its pane is too small to show all that it asks to do. Say no, or go to its pane.")
        drawn = [squeezed(option.label) for option in shown.screen.options]
        known = [squeezed(option.label) for option in request.options]
        # A pane that has been resized may show more of the options, or fewer.
        if not drawn or any(one != other for one, other in zip(drawn, known, strict=False)):
            raise Unanswerable(HALF_ANSWERED if request.call_id else CHANGED)
        return MenuSteps(self._pane, shown).steps(replace(reply, text=as_words(reply.text)))

    def prompt_steps(self, capture: str, text: str) -> Sequence[Step]:
        if (box := input_box(capture)) is None:
            raise Unanswerable("Its pane does not show its input box: something else is open there. Go to its pane.")
        if box.text:
            raise Unanswerable("A message is half typed in its pane. Send or clear it there.")
        return typing_steps(text, capture.count("\n"))

    def box(self, capture: str) -> Box | None:
        return input_box(capture)

    def _answer_questions(self, shown: Shown, request: Request, reply: Reply) -> Sequence[Step]:
        check_untouched(shown, request)
        if reply.choice == "no" and not reply.text:
            return [self._pane.step(lambda now: now.menu == shown.menu, "Escape", closes=True)]
        if reply.choice:
            raise Unanswerable("It asks a question. Choose an option, or answer in your own words.")
        replies = [replace(each, text=as_words(each.text)) for each in reply.answers]
        return question_steps(self._pane, shown, request, replies)

    def _is_about(self, shown: Shown, agent: Agent, request: Request) -> bool:
        """Whether the pane asks what the person was told, by the same reading that told them."""
        drawn = shown.screen.dialog
        now = bounded(self._client.read_request(shown.text, shown.screen, agent.pending, agent.cwd), drawn)
        if request.call_id:
            return now.call_id == request.call_id
        if any(asked := _asked(request)):
            return _asked(now) == asked and now.questions_before == request.questions_before
        # The text of a need for a usage limit is the limit's notice. Its menu is known by its options.
        return agent.need is not None and (agent.need.kind == "limit" or squeezed(agent.need.text) == squeezed(drawn))


def _asked(request: Request) -> tuple[str, ...]:
    questions = (each.text for each in request.questions)
    return tuple(map(squeezed, (request.command, request.path, request.diff, request.plan, *questions)))
