"""Works out what to run, and where, to start an agent or to take up its conversation. It opens nothing."""

import os.path
import shlex
import uuid
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from panewatch.clients.client import Client
from panewatch.clients.flags import repeatable
from panewatch.clients.log import LogSource
from panewatch.clients.starter import Starter
from panewatch.config.supervision import Member
from panewatch.core.entries import Prompt
from panewatch.errors import UserError
from panewatch.model import RosterEntry

_FIRST_BATCHES = 8


class Placement(Struct, frozen=True, kw_only=True):
    """Where in tmux an agent is to run."""

    socket: str = ""  # empty for no server in particular
    session: str
    window: str = ""  # empty to leave the naming to tmux
    window_index: int | None = None
    name_option: str = ""
    spec_option: str = ""
    resumes: str = ""  # the id of its entry in the roster
    beside: frozenset[str] = frozenset()  # those of the agents that shared its window


class LaunchPlan(Struct, frozen=True, kw_only=True):
    agent: str
    kind: str
    placement: Placement
    cwd: str
    command: Sequence[str]
    session_id: str = ""  # empty if the client is to pick one
    has_history: bool = False  # the conversation is an old one
    preferred_program: str = ""  # a path that stands for the command's first word, as long as it is there
    search_path: str = ""  # what its PATH begins with
    variables: Mapping[str, str] = {}  # an empty one is to be unset
    notes: Sequence[str] = ()

    @property
    def shell_line(self) -> str:
        """For a person to read. It is run with no shell."""
        settings = (f"{name}={shlex.quote(value)} " for name, value in self.variables.items() if value)
        return "".join(settings) + shlex.join(self.command)


def starter_of(client: Client | None, kind: str) -> Starter:
    if not client or not client.starter:
        raise UserError(f"panewatch cannot start {kind} agents. Start it yourself.")
    return client.starter


def own_window(name: str, session: str, socket: str = "") -> Placement:
    return Placement(socket=socket, session=session, window=name, name_option=name)


def old_placement(entry: RosterEntry, roster: Mapping[str, RosterEntry]) -> Placement:
    """Its name is not pinned: it comes from the same window, session or option as before."""

    def window(each: RosterEntry) -> tuple[str, str, str]:
        return each.place.socket, each.server, each.window_id

    return Placement(
        socket=entry.place.socket,
        session=entry.place.session,
        window=entry.place.window if entry.window_is_named else "",
        window_index=entry.window_index,
        name_option=entry.name_option,
        spec_option=entry.spec_option,
        resumes=entry.id,
        beside=frozenset(each.id for each in roster.values() if window(each) == window(entry)),
    )


def starting(member: Member, client: Client | None) -> LaunchPlan:
    starter = starter_of(client, member.kind)
    assert client
    command = [*(member.command or [starter.program])]
    asked = client.launch(client.arguments(command) or ())
    plan = LaunchPlan(
        agent=member.name,
        kind=member.kind,
        placement=own_window(member.name, member.session),
        cwd=os.path.expanduser(member.dir),
        command=command,
        session_id=asked.session_id or "",
    )
    return plan if asked.resumes or asked.session_id else _with_new_conversation(plan, starter)


def resuming(
    plan: LaunchPlan, client: Client, member: Member | None, earlier: RosterEntry | None, keeps_permissions: bool
) -> LaunchPlan:
    """Gives `plan` its command. With no session id, that begins a new conversation.

    A `member`'s configured command comes before what is known of how an `earlier` client was started.
    """
    starter = starter_of(client, plan.kind)
    if plan.session_id and not starter.is_session_id(plan.session_id):
        remedy = "See them with: panewatch registry export"
        raise UserError(f"{plan.session_id!r} is not a session id of {plan.kind}. {remedy}")
    program, flags, notes = [starter.program], list[str](), [*plan.notes]
    if member and member.command:
        arguments = client.arguments(member.command) or ()
        program, flags = [*member.command[: len(member.command) - len(arguments)]], repeatable(starter.flags, arguments)
    elif earlier:
        known = earlier.invocation
        plan = replace(plan, preferred_program=known.program)
        flags = [*known.flags, *(known.permission_flags if keeps_permissions else ())]
        if known.permission_flags and not keeps_permissions:
            notes.append(f"It goes without {shlex.join(known.permission_flags)}, unless you add --keep-permissions.")
        if known.dropped_flags:
            notes.append(f"It goes without {', '.join(known.dropped_flags)}, which panewatch does not store.")
    if earlier and earlier.invocation.variables:
        plan = _with_variables(plan, client, earlier.invocation.variables)
    if not plan.session_id:
        return _with_new_conversation(replace(plan, command=[*program, *flags], notes=notes), starter)
    command = [*program, *starter.resume_arguments(plan.session_id), *flags]
    return replace(plan, command=command, has_history=True, notes=notes)


def conversation_to_resume(entry: RosterEntry, client: Client) -> str:
    """Its session id, or nothing if it had none worth the name. A client refuses to resume an empty conversation."""
    source, location = client.log, None
    if source and entry.session_id:
        location = source.find(entry.folder, entry.cwd, entry.session_id, everywhere=True)
    if entry.has_conversation and not location:
        remedy = "Put it back, or start the agent afresh."
        raise UserError(f"The transcript of conversation {entry.session_id} is not in {entry.folder}. {remedy}")
    # Its first prompt may have come while the exporter was down.
    return entry.session_id if source and location and (entry.has_conversation or _has_prompt(source, location)) else ""


def _has_prompt(source: LogSource, location: str) -> bool:
    reader, cursor = source.open(location), dict[str, object]()
    for _ in range(_FIRST_BATCHES):
        try:
            if not (batch := reader.read(cursor)):
                return False
        except OSError as error:
            raise UserError(f"Cannot read {location}: {error.strerror}. Check its permissions.") from None
        if any(isinstance(each, Prompt) for each in batch.entries):
            return True
        cursor = batch.cursor
    return True


def _with_new_conversation(plan: LaunchPlan, starter: Starter) -> LaunchPlan:
    """An id of our choosing ties the pane to its transcript, even for a client with no session file."""
    arguments = starter.start_arguments(session_id := str(uuid.uuid4()))
    return replace(plan, command=[*plan.command, *arguments], session_id=session_id if arguments else "")


def _with_variables(plan: LaunchPlan, client: Client, known: Mapping[str, str]) -> LaunchPlan:
    """A folder's variable that was not set must not come from the tmux server, which may have another account's."""
    variables = {name: known.get(name, "") for name in filter(None, [client.folder_variable])}
    if (home := known.get("HOME")) and home != os.path.expanduser("~"):
        variables["HOME"] = home
    return replace(plan, variables=variables, search_path=known.get("PATH", ""))
