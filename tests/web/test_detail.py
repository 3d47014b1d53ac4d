"""The routes behind the inbox and an agent's view."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import msgspec
from msgspec.structs import replace

from panewatch.model import NOWHERE, Changed, Counters, Need, Option, Place, Question, Request, State, Task
from panewatch.server.need_view import mark_of
from panewatch.server.view import change_messages, views_of
from tests.support.waiting import until
from tests.web.served import agent

PRIVATE = "pr1vate"
OPTIONS = (Option("Yes", "once"), Option("No", "refuse"))


def asking(request, text="make", **fields):
    return agent("api", "waiting", "permission", need=Need("n1", "permission", 5.0, text), request=request, **fields)


def test_a_need_says_what_is_asked_with_nothing_hidden(served):
    command = "echo <b>\x1b[2K\r\u202e\n\tls"
    served.publish(asking(Request(tool="Bash", command=command, is_cut=True, options=OPTIONS), command, pid=7))
    (need,) = served.request("/api/needs", served.bearer).json
    assert need["text"] == need["request"]["command"] == "echo <b><U+001B>[2K<U+000D><U+202E>\n\tls"
    assert (need["options"], need["request"]["isCut"], need["cannotAnswer"]) == (["Yes", "No"], True, None)
    assert need["request"]["options"][0] == {"label": "Yes", "effect": "once", "description": ""}
    assert served.request("/api/agents/api/detail", served.bearer).json["needDetail"] == need


def test_options_are_those_of_an_only_question(served):
    question = Question("Which?", "Store", (Option("Redis"),), True)
    for questions, labels in (((question,), ["Redis"]), ((question, question), [])):
        served.publish(asking(Request(questions=questions)))
        (need,) = served.request("/api/needs", served.bearer).json
        assert (need["options"], need["request"]["questions"][0]["takesSeveral"]) == (labels, True)


def test_the_mark_changes_with_what_is_asked_and_not_with_the_wrapping():
    drawn = asking(Request(options=OPTIONS), "rm -r\nbuild")
    assert mark_of(drawn) == mark_of(asking(Request(options=OPTIONS), "rm\n-r build"))
    others = asking(Request(options=OPTIONS), "rm -r src"), replace(drawn, request=Request(options=OPTIONS[::-1]))
    assert len({*map(mark_of, (drawn, *others, replace(drawn, need=replace(drawn.need, id="n2"))))}) == 4


def test_an_agents_detail(served):
    tokens = {"big": {"input": 1, "output": 2, "cache_read": 0, "cache_write": 0}}
    files = {"changed_files": {"/a.py": 1.0, "/b.py": 2.0}, "shared_files": {"/a.py": ("web",)}}
    spent = {"state_seconds": {State.IDLE: 4.0, State.WORKING: 1.0}, "state_clock": 10.0}
    context = {"context_tokens": 50, "context_window": 200, "counters": Counters(tokens=tokens, dollars={"big": 0.5})}
    busy = agent("a/b", last_answer="Done.", tasks=(Task("Add tax", True),), **files, **spent, **context)
    served.publish(busy, agent("rests", "stuck", "idle", context_tokens=50, last_activity=7.0), clock=12.0)
    expected = {
        "lastAnswer": "Done.",
        "changedFiles": [{"path": "/b.py", "alsoChangedBy": []}, {"path": "/a.py", "alsoChangedBy": ["web"]}],
        "sharesFilesWith": ["web"],
        "tasks": [{"text": "Add tax", "done": True}],
        "stateSeconds": {"idle": 4.0, "working": 3.0},
        "tokensByModel": tokens,
        "dollarsByModel": {"big": 0.5},
        "contextRatio": 0.25,
        "isResting": False,
    }
    detail = served.request("/api/agents/a/b/detail", served.bearer).json
    assert {key: detail[key] for key in expected} == expected
    rests = served.request("/api/agents/rests").json
    assert [rests[key] for key in ("state", "isResting", "restingSince", "contextRatio")] == ["stuck", True, 7.0, None]


def test_private_text_needs_the_token(served):
    files = {"changed_files": {PRIVATE: 1.0}, "shared_files": {PRIVATE: ("web",)}, "cwd": f"/{PRIVATE}/shop"}
    words = {"title": PRIVATE, "last_answer": PRIVATE, "tasks": (Task(PRIVATE, False),)}
    served.publish(one := asking(Request(command=PRIVATE, options=(Option(PRIVATE),)), PRIVATE, **files, **words))
    for path in ("/api/needs", "/api/agents?private=1", "/api/agents/api/detail", "/api/agents/api/screen"):
        assert served.request(path).status == 401
    assert served.request("/api/needs/n1/seen", method="POST").status == 401
    public = [served.request(path).body for path in ("/api/agents", "/api/agents/api", "/api/status-line")]
    public += [
        msgspec.json.encode(views_of(served.hub.snapshot)),
        *dict(change_messages([Changed(one, None)])).values(),
    ]
    assert [b"api" in each and PRIVATE.encode() not in each for each in public] == [True] * 5
    assert PRIVATE.encode() in served.request("/api/agents?private=1", served.bearer).body


def test_marking_a_need_seen(served):
    served.publish(asking(None))
    assert served.request("/api/needs/n1/seen", served.bearer, "POST").json == {"id": "n1"}
    assert served.request("/api/needs", served.bearer).json[0]["isSeen"]
    gone = served.request("/api/needs/n0/seen", served.bearer, "POST")
    assert (gone.status, gone.json["code"]) == (409, "gone")


def test_the_screen_is_plain_text_and_many_viewers_share_a_capture(served, tmux):
    pane = tmux.session("api", r"printf '\033[31m<b>red</b>\033[0m\n'; exec cat")
    served.publish(agent("api", place=Place(tmux.socket, "api", "w", pane)))

    def screen(_=None):
        return served.request("/api/agents/api/screen", served.bearer).json

    until(lambda: screen()["text"] == "<b>red</b>", screen)
    with ThreadPoolExecutor(20) as pool:
        assert len({each["takenAt"] for each in pool.map(screen, range(20))}) < 20
    tmux("send-keys", "-t", pane, "more")
    until(lambda: screen()["text"].endswith("\nmore"), screen)


def test_where_there_is_no_screen_it_says_why(served, tmux):
    here = Place(tmux.socket, "api", "w", tmux.session("api", "cat"))
    served.publish(
        agent("exited", "exited", "quit", place=here),
        agent("closed", place=replace(here, pane="%99")),
        agent("background", place=NOWHERE, open_command="claude attach 7f"),
    )
    for name, words in {"exited": "has exited", "closed": "has closed", "background": "claude attach 7f"}.items():
        refused = served.request(f"/api/agents/{name}/screen", served.bearer)
        assert (refused.status, words in refused.json["error"]) == (409, True)


def test_a_tmux_that_hangs_holds_up_no_other_request(served, tmux):
    served.publish(agent("api", place=Place(tmux.socket, "api", "w", tmux.session("api", "cat"))))
    os.kill(tmux.pid, signal.SIGSTOP)
    with ThreadPoolExecutor(15) as pool:
        screens = [pool.submit(served.request, "/api/agents/api/screen", served.bearer) for _ in range(15)]
        assert served.request("/api/agents").status == 200
        assert {each.result().status for each in screens} == {503}
    os.kill(tmux.pid, signal.SIGCONT)
    until(lambda: served.request("/api/agents/api/screen", served.bearer).status == 200)
