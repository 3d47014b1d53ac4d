"""The steps from which the scripts of the demo's Claude Code agents are written."""

import textwrap
from collections.abc import Iterator
from random import Random

from panewatch.demo.agent import SimulatedAgent
from panewatch.model import Option, Question

# A script does a step of its agent's work, and yields the seconds until the next.
Script = Iterator[float]
# A script yields this at the point at which the demo opens. What comes before is done at once, as if earlier.
DEMO_OPENS = -1.0
# Long enough to find a phone and answer. The runner goes on at once when a person does.
WAIT_FOR_PERSON = 900.0
# The first pauses for thought are short, so that there is soon something to see. Later ones are of a real length.
_BRISK_SECONDS, _BRISK_THOUGHT, _USUAL_THOUGHT = 14, (2, 5), (15, 45)


def question(header: str, text: str, descriptions: dict[str, str], *, takes_several: bool = False) -> Question:
    options = tuple(Option(label, description=about) for label, about in descriptions.items())
    return Question(text, header, options, takes_several)


def unindented(text: str) -> str:
    return textwrap.dedent(text).strip("\n")


class Job:
    """One run through a script. Text that is given to it may be indented like the code around it."""

    def __init__(self, agent: SimulatedAgent, branch: str, random: Random) -> None:
        self.agent, self._branch, self._random = agent, branch, random
        self._thought_seconds = 0.0
        self._spec_file, self._spec_text = "", ""

    def hurry(self) -> None:
        """The next pauses for thought are short again, since somebody is looking."""
        self._thought_seconds = 0.0

    def prompt(self, text: str) -> None:
        self.agent.prompt(" ".join(text.split()))

    def say(self, text: str) -> None:
        self.agent.say(" ".join(text.split()))

    def answer(self, text: str) -> None:
        self.agent.answer(unindented(text))

    def think(self) -> Script:
        seconds = self._random.uniform(*(_BRISK_THOUGHT if self._thought_seconds < _BRISK_SECONDS else _USUAL_THOUGHT))
        self._thought_seconds += seconds
        self.agent.think(seconds)
        yield seconds

    def read(self, *paths: str, tokens: int = 3500) -> Script:
        """Each file adds about so many tokens to the context."""
        for path in paths:
            self.agent.call("Read", path)
            yield self._random.uniform(1.3, 2.2)
            self._result("ok", tokens)

    def search(self, pattern: str) -> Script:
        self.agent.call("Grep", pattern)
        yield 1.5
        self._result("ok", 900)

    def run(self, command: str, output: str = "", seconds: float = 6, *, fails: bool = False, ask: str = "") -> Script:
        """`ask` is the description of a command for which the client asks permission."""
        if ask:
            self.agent.call("Bash", command, ask=True, description=ask)
            yield from self._dialog()
        else:
            self.agent.call("Bash", command)
        yield seconds
        self._result(f"Exit code 1\n{output}" if fails else output, 1500, fails)

    def edit(self, path: str, diff: str, *, ask: bool = False) -> Script:
        """Each line of `diff` begins with `+`, `-` or a space."""
        lines = unindented(diff).split("\n")
        old, new = ("\n".join(line[1:] for line in lines if not line.startswith(mark)) for mark in "+-")
        yield from self.think()
        self.agent.call("Edit", path, ask=ask, old_string=old, new_string=new)
        yield from self._dialog() if ask else [1.5]
        self._result(f"The file {path} has been updated.", 300)

    def write(self, path: str, content: str) -> Script:
        yield from self.think()
        self.agent.call("Write", path, content=unindented(content) + "\n")
        yield 1.5
        self._result(f"File created successfully at: {path}", 300)

    def commit(self, subject: str) -> Script:
        output = f"[{self._branch} {self._random.getrandbits(28):07x}] {subject}"
        yield from self.run(f'git add -A && git commit -m "{subject}"', output, 1.5)

    def ask(self, *questions: Question) -> Script:
        """The answers are then in `agent.answers`."""
        self.agent.questions(*questions)
        yield from self._dialog()

    def plan(self, text: str) -> Script:
        self.agent.plan(unindented(text) + "\n")
        yield from self._dialog()

    def follow_spec(self, file: str, heading: str, *tasks: str) -> Script:
        """Writes a task spec, as the person would have, and has the agent read it."""
        self._spec_file, self._spec_text = file, f"# {heading}\n\n" + "".join(f"- [ ] {task}\n" for task in tasks)
        self._save_spec()
        yield from self.read(file, tokens=1200)

    def tick_spec(self) -> None:
        """Ticks the spec's first open task."""
        task = self._spec_text.partition("- [ ] ")[2].partition("\n")[0]
        self.agent.call("Edit", self._spec_file, old_string=f"- [ ] {task}", new_string=f"- [x] {task}")
        self._spec_text = self._spec_text.replace("- [ ] ", "- [x] ", 1)
        self._save_spec()
        self.agent.result()

    def _save_spec(self) -> None:
        (self.agent.cwd / self._spec_file).write_text(self._spec_text, encoding="utf-8")

    def _result(self, text: str, tokens: int, failed: bool = False) -> None:
        self.agent.result(text, failed=failed)
        self.agent.uncached_tokens += round(tokens * self._random.uniform(0.5, 1.5))

    def _dialog(self) -> Script:
        yield WAIT_FOR_PERSON
        self.hurry()
        if self.agent.waiting_for:
            self.agent.approve()
