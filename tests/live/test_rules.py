"""Rules for compound lines and denied commands, with real clients and a real git."""

import subprocess
import time

from tests.live.test_supervisor import team  # noqa: F401
from tests.rig.mock_api import reply, tool
from tests.support.waiting import until

RULES = """
[supervision]
compound = true
allow = [{command = "git *"}, {command = "cp *"}, {command = "tee *"}, {command = "tail *"}, {write = "src/**"}]
deny = [{command = "git push *"}]
"""
MESSAGE = "feat(cart): don't round twice\n\n" + "".join(
    f"- `total` is $SUM, step {n}; git push later\n" for n in range(8)
)


def test_lines_that_agents_write_are_approved_and_a_denied_push_never_is(team):  # noqa: F811
    rig = team.rig

    def git(*arguments, cwd=rig.project):
        return subprocess.run(["git", *arguments], cwd=cwd, capture_output=True, text=True, check=True).stdout

    git("init", "--bare", "-q", remote := rig.work / "remote.git")
    git("init", "-q")
    for setting in (("user.name", "Test"), ("user.email", "test@example.test"), ("remote.origin.url", remote)):
        git("config", *setting)
    (rig.project / "src/a.txt").write_text("a\n")
    builder = team.join("builder")
    exporter = team.supervise(RULES)
    team.ready(builder)

    def run(*lines):
        rig.api.push(*(reply(tool("Bash", command=line)) for line in lines))
        builder.say(f"Step {time.monotonic_ns()}")

    run(
        "cd src && cp a.txt b.txt && cd ..",
        f"cd {rig.project} && CI=1 cp -v src/a.txt src/c.txt 2>&1 | tail -20 > src/log",
        f"git add -A && git commit -m \"$(cat <<'EOF'\n{MESSAGE}EOF\n)\"",
        f"git -C {rig.project} push origin HEAD:refs/heads/main",
    )
    [denied] = exporter.until_audited("builder", "dialog", "deny")
    exporter.until_state("builder", "idle", "interrupted")
    assert denied["why"] == 'deny command = "git push *"' and git("for-each-ref", cwd=remote) == ""
    assert git("log", "--format=%B").strip() == MESSAGE.strip()
    assert {"src/b.txt", "src/c.txt", "src/log"} <= set(git("ls-files").split())

    for count, (line, why) in enumerate(
        [
            ("cp src/a.txt .git/hooks", "hidden file, such as the client's or git's settings: .git/hooks"),
            ("git status | tee src/log | wc -l", "no rule matches: wc -l"),
        ],
        1,
    ):
        run(line)
        assert exporter.until_audited("builder", "dialog", "ask", count=count)[-1]["why"].endswith(why)
        until(lambda: "Do you want to" in builder.screen())
        builder.keys("Escape")
        exporter.until_state("builder", "idle", "interrupted")
    assert exporter.keys_sent("builder") == ["1", "1", "1", "Escape"]
    assert not (rig.project / ".git/hooks/a.txt").exists()
