"""Writes months of made-up Claude Code transcripts, in the shape of real ones, and knows their true totals.

The shares and sizes here were measured on 306 public sessions, which docs/reference/accuracy.md credits.
"""

import base64
import math
import random
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import msgspec

# The middle of each twentieth of the real files.
_FILE_KILOBYTES = (34, 88, 169, 235, 299, 384, 512, 603, 784, 919)
_FILE_KILOBYTES += (1058, 1156, 1302, 1584, 1814, 2208, 2647, 3160, 3642, 3999)
_CALLS = {"Bash": 6361, "Read": 5140, "Edit": 4288, "Grep": 2940, "TaskUpdate": 1560, "Task": 264, "Write": 262}
_SUBAGENT_CALLS = {"Read": 5, "Grep": 2, "Bash": 3}
_MODELS = {"claude-opus-4-5-20251101": 54, "claude-opus-4-6": 36, "claude-sonnet-4-5-20250929": 10}
_SUBAGENT_MODEL = "claude-haiku-4-5-20251001"
_COMMANDS = {
    "go test ./{word}/... -run Test{word} -count=1 2>&1 | tail -30": 35,
    "ls -la {word}/ && cat {word}/go.mod": 20,
    "git diff --stat HEAD~1 -- {word}/ && git status --short": 28,
    "gh api repos/acme/shop/pulls/7/comments --jq '.[] | {{path, body}}' | head -40": 6,
    "git log --oneline -5; python3 - <<'EOF'\n{code}\nEOF": 6.5,
    "git add {word}/ && git commit -m \"$(cat <<'EOF'\nMend the {word}\n\n{prose}\nEOF\n)\"": 4,
    "git push -u origin HEAD && gh pr create --title 'Mend the {word}' --body \"$(cat <<'EOF'\n{prose}\nEOF\n)\"": 0.5,
}
_WORDS = ("cart", "order", "session", "price", "ledger", "store", "invoice", "route", "token", "basket", "queue")
_CODE = (
    "\t{0}, err := load({1}, {2})",
    "\tif err != nil {{",
    '\t\treturn fmt.Errorf("no {0} for this {1}: %w", err)',
    "\t}}",
    "",
    "// The {0} is kept until the {1} has been written to the {2}.",
    "func (s *{0}) {1}(ctx context.Context, {2} string) error {{",
    "  const {0} = await {1}.find({{ where: {{ {2} }} }});",
)
_PROSE = (
    "The {0} is read before the {1}, so the {2} has to be checked first. ",
    "Let me look at how `{0}` reaches the {1} and the {2}. ",
    "\n\n- **{0}**: it now keeps its {1} when the {2} changes. ",
)
# Within the default of `[history] text_days`, so that every conversation's text has to be stored.
_DAYS = 85
_PROJECTS = 38
_CONTEXT = 165_000


class PastConversations:
    """A client folder. `totals` holds the true tokens, turns and lines of all that has been written to it."""

    def __init__(self, folder, seed=1):
        self.folder, self.totals, self.size, self.sessions = Path(folder), Counter(), 0, []
        self.dice = dice = random.Random(seed)
        self._texts = {
            "code": "\n".join(dice.choice(_CODE).format(*dice.sample(_WORDS, 3)) for _ in range(20_000)),
            "prose": "".join(dice.choice(_PROSE).format(*dice.sample(_WORDS, 3)) for _ in range(4000)),
        }
        self._texts["listing"] = "\n".join(
            f"{number % 900:6}→{line}" for number, line in enumerate(self._texts["code"].split("\n"))
        )

    def grow_to(self, size, scale=1.0):
        """Adds sessions until the folder holds `size` bytes. Each is `scale` times as long as a real one."""
        while self.size < size:
            self.sessions.append(session := Session(self, time.time() - self.dice.uniform(1, _DAYS) * 86400))
            session.go_on(self.dice.choice(_FILE_KILOBYTES) * 1000 * scale)
        return self

    def text(self, kind, median, mean):
        """Its length has a log-normal distribution, as the real lengths roughly have."""
        length = self.dice.lognormvariate(math.log(median), math.sqrt(2 * math.log(mean / median)))
        whole = self._texts[kind]
        start = self.dice.randrange(len(whole) // 2)
        return whole[start : start + int(length) + 1]

    def pick(self, weights):
        return self.dice.choices(list(weights), list(weights.values()))[0]

    def new_id(self, prefix):
        return f"{prefix}_01{self.dice.getrandbits(88):022x}"

    def new_uuid(self):
        digits = f"{self.dice.getrandbits(128):032x}"
        return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"

    def append(self, path, lines):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            self.size += file.write(b"".join(lines))


class Session:
    def __init__(self, past, at):
        self.past, self.dice, self.at, self.id = past, past.dice, at, past.new_uuid()
        self.cwd = f"/home/dev/work/acme/service-{self.dice.randrange(_PROJECTS)}"
        self.path = past.folder / "projects" / self.cwd.replace("/", "-") / f"{self.id}.jsonl"
        self._common = {"userType": "external", "cwd": self.cwd, "sessionId": self.id, "version": "2.1.37"}
        self._common |= {"gitBranch": f"dev/mend-the-{self.dice.choice(_WORDS)}", "slug": "quiet-humming-lantern"}
        self._model, self._context = past.pick(_MODELS), 20_000
        self._lines, self._size, self._parent = [], 0, None

    def go_on(self, size):
        """Appends whole turns of about `size` bytes in all."""
        end = self._size + size
        while self._size < end:
            self._turn(end)
        self.past.append(self.path, self._lines)
        self._lines = []

    def _turn(self, end):
        past, dice = self.past, self.dice
        self.at += dice.expovariate(1 / 240)
        self._snapshot()
        self._write(**_said(past.text("prose", 130, 900)))
        past.totals["turns"] += 1
        while self._size < end and dice.random() < 0.885:
            self._exchange(self._write, self._model, _CALLS)
        self._respond(self._write, self._model, [{"type": "text", "text": past.text("prose", 450, 750)}])
        if dice.random() < 0.66:
            self._hook("Stop", past.new_uuid())
            hooks = {"hookCount": 1, "hookInfos": [{"command": "scripts/hooks.sh stop"}], "hookErrors": []}
            self._write(type="system", subtype="stop_hook_summary", **hooks, preventedContinuation=False, level="info")
        if dice.random() < 0.4:
            self._write(type="system", subtype="turn_duration", durationMs=dice.randrange(600_000), isMeta=False)
        if dice.random() < 0.3:
            self._add({"type": "queue-operation", "operation": "remove", "timestamp": self._now()})

    def _exchange(self, write, model, calls):
        """One response that calls tools, and their results."""
        past, dice, is_main = self.past, self.dice, calls is _CALLS
        tools = [past.pick(calls) for _ in range(1 + (dice.random() < (0.22 if is_main else 0.75)))]
        uses = [(past.new_id("toolu"), tool, *_USES[tool](self)) for tool in tools]
        blocks = [{"type": "text", "text": past.text("prose", 90, 140)}] if is_main and dice.random() < 0.46 else []
        blocks += [{"type": "tool_use", "id": call, "name": tool, "input": given} for call, tool, given, *_ in uses]
        self._respond(write, model, blocks, may_think=is_main)
        for call, tool, given, output, details in uses:
            if tool == "Task":
                self._subagent(call, given["prompt"], details["agentId"])
            if tool == "Bash" and is_main and dice.random() < 0.15:
                self._show_progress(call)
            if is_main and dice.random() < 0.39:
                self._hook("PostToolUse", call)
            block = {"tool_use_id": call, "type": "tool_result", "content": output}
            if dice.random() < 0.044:
                block, details = block | {"content": "Exit code 1\n" + output[:500], "is_error": True}, "Error: failed"
            elif tool in ("Edit", "Write"):
                past.totals.update(_changed_lines(details))
                if dice.random() < 0.22:
                    self._snapshot()
            write(**_said([block]), toolUseResult=details, sourceToolAssistantUUID=self._parent)

    def _respond(self, write, model, blocks, may_think=True):
        """Each block is a line, which repeats the usage. The output is at its full count only in the last."""
        past, dice = self.past, self.dice
        if may_think and dice.random() < 0.58:
            thought = past.text("prose", 140, 520)
            signature = base64.b64encode(dice.randbytes(len(thought) + 150)).decode()
            blocks = [{"type": "thinking", "thinking": thought, "signature": signature}, *blocks]
        fresh, output, written = dice.randint(1, 9), dice.randint(10, 600), int(100 * 80 ** dice.random())
        read, self._context = self._context, max(20_000, (self._context + written) % _CONTEXT)
        past.totals.update(input=fresh, output=output, cache_read=read, cache_write=written)
        message, request = {"model": model, "id": past.new_id("msg"), "type": "message"}, past.new_id("req")
        for block in blocks:
            usage = {"input_tokens": fresh, "cache_creation_input_tokens": written, "cache_read_input_tokens": read}
            usage["cache_creation"] = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": written}
            usage |= {"output_tokens": output if block is blocks[-1] else 9, "service_tier": "standard"}
            body = {"role": "assistant", "content": [block], "stop_reason": None, "stop_sequence": None}
            body["usage"] = usage | {"inference_geo": "not_available"}
            write(message=message | body, requestId=request, type="assistant")

    def _subagent(self, call, prompt, agent):
        """Some versions copy its records into the parent's file, and the others keep them only in its own."""
        own = []

        def copy(toolUseResult=None, sourceToolAssistantUUID=None, **record):
            record |= {"uuid": self.past.new_uuid(), "timestamp": self._now()}
            data = {"message": record, "normalizedMessages": [], "type": "agent_progress", "prompt": prompt}
            self._write(type="progress", data=data | {"agentId": agent}, toolUseID=agent, parentToolUseID=call)

        def keep(**record):
            own.append(_line(self._record(record) | {"isSidechain": True, "agentId": agent}))

        write = self.dice.choice([copy, copy, copy, keep])
        write(**_said(prompt))
        for _ in range(self.dice.randint(2, 17)):
            self._exchange(write, _SUBAGENT_MODEL, _SUBAGENT_CALLS)
        if own:
            self.past.append(self.path.with_suffix("") / "subagents" / f"agent-{agent}.jsonl", own)

    def _show_progress(self, call):
        for second in range(self.dice.randint(2, 42)):
            output = self.past.text("code", 60, 200)
            data = {"type": "bash_progress", "output": output, "fullOutput": output, "elapsedTimeSeconds": second}
            self._write(type="progress", data=data, toolUseID=f"bash-progress-{second}", parentToolUseID=call)

    def _hook(self, event, call):
        data = {"type": "hook_progress", "hookEvent": event, "hookName": event, "command": "scripts/hooks.sh"}
        self._write(type="progress", data=data, parentToolUseID=call, toolUseID=call)

    def _snapshot(self):
        backup = {"backupFileName": f"{self.dice.getrandbits(64):x}@v1", "version": 1, "backupTime": self._now()}
        snapshot = {"trackedFileBackups": {self.a_file(): backup for _ in range(self.dice.randrange(8))}}
        self._add({"type": "file-history-snapshot", "messageId": self.past.new_uuid(), "snapshot": snapshot})

    def a_file(self):
        return f"{self.cwd}/internal/{self.dice.choice(_WORDS[:3])}/{self.dice.choice(_WORDS)}.go"

    def _now(self):
        return datetime.fromtimestamp(self.at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def _record(self, fields):
        self.at += self.dice.expovariate(1 / 4)
        parent, self._parent = self._parent, self.past.new_uuid()
        own = {"uuid": self._parent, "timestamp": self._now()}
        return {"parentUuid": parent, "isSidechain": False, **self._common, **fields, **own}

    def _write(self, **fields):
        self._add(self._record(fields))

    def _add(self, record):
        self._lines.append(line := _line(record))
        self._size += len(line)


def _line(record):
    return msgspec.json.encode(record) + b"\n"


def _said(content):
    return {"type": "user", "message": {"role": "user", "content": content}}


def _changed_lines(details):
    signs = Counter(line[0] for hunk in details["structuredPatch"] for line in hunk["lines"])
    created = len(details["content"].splitlines()) if details.get("type") == "create" else 0
    return {"lines_added": signs["+"] + created, "lines_removed": signs["-"]}


# Each of these returns a call's arguments, the text of its result, and the result's details.


def _bash(session):
    past, dice = session.past, session.dice
    code, prose = past.text("code", 300, 500), past.text("prose", 300, 450)
    command = past.pick(_COMMANDS).format(word=dice.choice(_WORDS), code=code, prose=prose)
    output = past.text("code", 400, 1600)
    if "git commit" in command:
        output = f"[dev/mend {dice.getrandbits(28):07x}] Mend the cart\n 2 files changed, 9 insertions(+)"
    elif "gh pr create" in command:
        output = f"https://github.com/acme/shop/pull/{dice.randrange(1, 9000)}"
    details = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
    return {"command": command, "description": "Check the state of the work"}, output, details


def _read(session):
    path, listing = session.a_file(), session.past.text("listing", 2400, 6000)
    file = {"filePath": path, "content": listing.replace("→", ""), "numLines": listing.count("\n"), "startLine": 1}
    return {"file_path": path}, listing, {"type": "text", "file": file}


def _edit(session):
    past, path = session.past, session.a_file()
    old, new = past.text("code", 230, 400), past.text("code", 400, 750)
    removed, added = (text.split("\n") for text in (old, new))
    around = [" \treturn nil"] * 3
    lines = [*around, *("-" + line for line in removed), *("+" + line for line in added), *around]
    hunk = {"oldStart": 40, "oldLines": len(removed) + 6, "newStart": 40, "newLines": len(added) + 6, "lines": lines}
    details = {"filePath": path, "oldString": old, "newString": new, "originalFile": past.text("code", 18_500, 23_000)}
    details |= {"structuredPatch": [hunk], "userModified": False, "replaceAll": False}
    given = {"replace_all": False, "file_path": path, "old_string": old, "new_string": new}
    return given, f"The file {path} has been updated successfully.", details


def _write(session):
    path, content = session.a_file(), session.past.text("code", 4200, 6000) + "}\n"
    details = {"type": "create", "filePath": path, "content": content, "structuredPatch": [], "originalFile": None}
    return {"file_path": path, "content": content}, f"File created successfully at: {path}", details


def _grep(session):
    found = session.past.text("code", 440, 2300)
    details = {"mode": "content", "numFiles": 0, "filenames": [], "content": found, "numLines": found.count("\n")}
    return {"pattern": session.dice.choice(_WORDS), "path": session.cwd, "output_mode": "content"}, found, details


def _task_update(session):
    task = str(session.dice.randint(1, 9))
    details = {"success": True, "taskId": task, "updatedFields": ["status"]}
    return {"taskId": task, "status": "completed"}, f"Updated task #{task} status", details


def _task(session):
    prompt, report = session.past.text("prose", 1800, 4500), session.past.text("prose", 5000, 6000)
    details = {"status": "completed", "prompt": prompt, "agentId": f"a{session.dice.getrandbits(48):012x}"}
    details["content"] = [{"type": "text", "text": report}]
    return {"description": "Explore the code", "prompt": prompt, "subagent_type": "Explore"}, report, details


_USES = {
    "Bash": _bash,
    "Read": _read,
    "Edit": _edit,
    "Write": _write,
    "Grep": _grep,
    "TaskUpdate": _task_update,
    "Task": _task,
}
