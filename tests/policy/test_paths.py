import re

import msgspec
import pytest

from panewatch.clients.keyboard import Choice
from panewatch.config.supervision import Supervision
from tests.supervisor.builders import bash, read, write

ANYWHERE = [{"write": "**"}, {"write": "**/.*"}, {"write": "~/outside/**"}]


@pytest.mark.parametrize(
    ("pattern", "denied", "other"),
    [
        ("$HOME/shop/secrets/**", "secrets/a", "src/a"),
        ("${HOME}/shop/secrets/**", "secrets/a", "src/a"),
        ("/secrets/**", "secrets/a", "src/secrets/a"),
        ("secrets\\**", "secrets/a/b", "src/a"),
        (".\\secrets\\*.txt", "secrets/a.txt", "secrets/a.md"),
        ("**/*.{pem,key}", "certs/a.key", "certs/a.txt"),
        ("{certs,src/{a, b}}/*", "src/b/x", "src/c/x"),
        ("*.pem", "certs/a.pem", "certs/a.txt"),
        ("./*.pem", "a.pem", "certs/a.pem"),
        ("src/**.pem", "src/deep/a.pem", "a.pem"),
        (".env", "src/deep/.env", "src/.environment"),
        ("build/", "src/build/a", "src/builder/a"),
        ("*.pem, *.key", "certs/a.key", "certs/a.txt"),
        ("*.pem *.key", "certs/a.key", "certs/a.txt"),
        ("*\\.pem", "certs/a.pem", "certs/a.txt"),
        ("*.{pem}", "certs/a.pem", "certs/a.txt"),
        ("[^a]*.pem", "b.pem", "b.txt"),
        ("routes/$", "routes/$", "routes/a"),
        ("*.pem|*.key", "a.pem", "a.txt"),
        ("app/[id]/**", "app/[id]/page.tsx", "app/list/page.tsx"),
        ("app/\\[id\\]/**", "app/[id]/page.tsx", "app/list/page.tsx"),
        ("app\\[id]\\**", "app/[id]/page.tsx", "app/list/page.tsx"),
        ("app/[[...slug]]/*.tsx", "app/[[...slug]]/page.tsx", "app/page.tsx"),
        ("app/(admin)/**", "app/(admin)/page.tsx", "app/page.tsx"),
        ("routes/$id.tsx", "routes/$id.tsx", "routes/a.tsx"),
        ("key[0-9]", "key7", "keys"),
        ("My\\ Keys/**", "My Keys/a", "My/a"),
        ("cle\u0301s/**", "clés/a", "cles/a"),
        ("shop", "src/shop/a", "src/a"),
    ],
)
def test_a_deny_pattern_matches_as_its_writer_meant(choice, project, pattern, denied, other):
    rules = {"allow": ANYWHERE, "deny": [{"write": pattern}]}
    assert [choice(write(project / path), **rules) for path in (denied, other)] == [Choice.REFUSE, Choice.ONCE]


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("secrets/**", "src/secrets/a"),
        ("*/secrets/*", "secrets/a"),
        (".pem", "a.pem"),
        ("/etc/**", "etc/a"),
        ("*.pem", "../outside/a.pem"),
    ],
)
def test_what_a_deny_pattern_may_mean_goes_to_a_person(choice, project, pattern, path):
    assert choice(write(project / path), allow=ANYWHERE) is Choice.ONCE
    assert choice(write(project / path), allow=ANYWHERE, deny=[{"write": pattern}]) is None


def test_denying_the_whole_project_leaves_other_folders_alone(choice, home):
    assert choice(write(home / "outside/a"), allow=ANYWHERE, deny=[{"write": "**"}]) is Choice.ONCE


@pytest.mark.parametrize(
    ("pattern", "allowed", "other"),
    [
        ("*.py", "a.py", "src/a.py"),
        ("src/*.{ts,tsx}", "src/a.tsx", "src/a.js"),
        ("$HOME/outside/**", "../outside/a", "src/a"),
        ("app/[id]/**", "app/[id]/page.tsx", "app/page.tsx"),
        ("src/**", "src/a", "lib/src/a"),
    ],
)
def test_an_allow_pattern_is_read_strictly(choice, project, pattern, allowed, other):
    assert [choice(write(project / path), allow=[{"write": pattern}]) for path in (allowed, other)] == [
        Choice.ONCE,
        None,
    ]
    assert choice(write(project / "src/a"), allow=[{"write": "/src/**"}]) is None


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("$PWD/secrets/**", "has a variable"),
        ("/home/${USER}/x", "has a variable"),
        ("%USERPROFILE%\\x", "has a variable"),
        ("secrets\tmp", "control character"),
        ("!secrets/**", "cannot make an exception"),
        ("Write(secrets/**)", "form of the client's settings"),
        (".*\\.pem", "regular expression"),
        ("^secrets/", "regular expression"),
        ("*.@(pem|key)", "in brackets"),
        ("*.[pem,key]", "in brackets"),
        ("$(pwd)/secrets", "has a variable"),
        ("{project}/secrets", "has a variable"),
        ("secrets/**\u200b", "cannot be seen"),
        ("C:\\keys\\**", "drive letter"),
        ("'secrets/**'", "quotation marks"),
        ("*.{pem,key", "braces"),
        ("~secrets/**", "no user's name"),
        ("{..,a}/x", "without `..`"),
        ("{a,b}" * 9, "alternatives"),
    ],
)
def test_a_pattern_that_would_match_nothing_is_refused(pattern, cause):
    with pytest.raises(msgspec.ValidationError, match=re.escape(cause)):
        msgspec.convert({"deny": [{"write": pattern}]}, Supervision)


@pytest.mark.parametrize(
    "agents",
    [
        "builder, qa",
        "qa,builder",
        "{qa,build*}",
        "qa | @Builder",
        " builder ",
        "@ALL",
        "qa; builder",
        "[qa, builder]",
        "^(qa|builder)$",
        ".*",
    ],
)
def test_a_rule_may_list_its_agents(choice, project, agents):
    assert choice(write(project / "a"), allow=ANYWHERE, deny=[{"write": "a", "agent": agents}]) is Choice.REFUSE
    assert choice(write(project / "a"), allow=ANYWHERE, deny=[{"write": "a", "agent": "qa, docs"}]) is Choice.ONCE


def test_only_a_deny_rule_takes_the_name_that_agents_of_several_teams_share(choice, project):
    rule, call = {"write": "a", "agent": "qa"}, write(project / "a")
    assert choice(call, allow=ANYWHERE, deny=[rule], plain_name="qa") is Choice.REFUSE
    assert choice(call, allow=[rule], plain_name="qa") is None


def test_a_deny_rule_for_agents_listed_with_spaces_holds_too(choice, project):
    assert choice(write(project / "a"), allow=ANYWHERE, deny=[{"write": "a", "agent": "qa builder"}]) is Choice.REFUSE
    assert choice(write(project / "a"), allow=[{"write": "a", "agent": "qa builder"}]) is None


@pytest.mark.parametrize("compound", [False, True])
@pytest.mark.parametrize(
    "line",
    [
        *("cp a .claude/settings.json", "cp a .git/hooks", "cp -t.git/hooks a", "cp --target-directory=.claude a"),
        *("cp a src/../.mcp.json", "cp a hooks/pre-commit", "cp -r template/. .", "cp -rT template .", "cp a .Git/x"),
        *("mv src .claude", "ln -s a .envrc", "tee .git/config", "sed -i s/a/b/ .claude/settings.json", "rm -r ."),
        *("dd if=a of=.git/hooks/x", "curl -o.git/hooks/x example.test", "sort -o .git/config a", "chmod -R 777 ."),
        *("git diff --output=.git/hooks/x", "git checkout main -- .claude", "git -C .claude init", "any-tool .git/x"),
        *("rsync -a template/ ./ --exclude a", "find . -delete", "git rm -r .", "git restore '*settings.json'"),
        *(
            "git restore ':(top).claude'",
            "git -C src restore ..",
            "git remote set-url origin a",
            "git init --template a",
        ),
        *("git config core.hooksPath src", "git -c core.pager=src/x log", "find .git -delete", "tar xf a -C .claude"),
    ],
)
def test_a_command_that_may_change_a_hidden_file_goes_to_a_person(choice, project, line, compound):
    (project / "hooks").symlink_to(project / ".git/hooks")
    assert choice(line, allow=[f"{line.split()[0]} *", {"write": "**"}], compound=compound) is None


@pytest.mark.parametrize(
    "line",
    [
        *(
            "cp a src/b",
            "cp src/a .",
            "mv src/a .",
            "cp -r src/. lib",
            "cat .gitignore",
            "ls -a .claude",
            "go test ./...",
        ),
        *(
            "git add .github/ci.yml",
            "git diff main..HEAD -- .env.example",
            "git config --get user.name",
            "git config --global user.name",
            "jq .name a",
        ),
        *(
            "cp a .github/ci.yml",
            "git commit -c HEAD",
            "eslint . --ext .ts,.tsx",
            "pytest --ignore=.venv",
            "sed -n 1,5p .gitignore",
            "git checkout main",
        ),
    ],
)
def test_other_uses_of_hidden_files_are_allowed(choice, line):
    assert choice(line, allow=[f"{line.split()[0]} *", {"write": ".github/**"}]) is Choice.ONCE


def test_a_worktree_in_a_hidden_folder_is_a_project_of_its_own(choice, project):
    (tree := project / ".worktrees/topic").mkdir(parents=True)
    assert choice(bash("cp a b", cwd=str(tree)), allow=["cp *"]) is None
    (tree / ".git").write_text("gitdir: elsewhere\n")
    assert choice(bash("cp a b", cwd=str(tree)), allow=["cp *"]) is Choice.ONCE
    assert choice(bash("cp a .claude/b", cwd=str(tree)), allow=["cp *"]) is None


@pytest.mark.parametrize(
    "line",
    [
        "cp a src/deep/key",
        "cp key src/deep",
        "cp -t src/deep key",
        "rm -r src",
        "cp -r a/. src",
        "git -C src rm deep/key",
        "git restore src",
    ],
)
def test_a_command_that_reaches_a_denied_path_by_its_folder(choice, line):
    assert choice(line, allow=["*"]) is Choice.ONCE
    assert choice(line, allow=["*"], deny=[{"write": "src/deep/key"}]) is None


def test_moving_a_file_to_the_top_of_the_project_names_no_denied_path(choice):
    assert choice("mv src/a .", allow=["mv *"], deny=[{"write": "secrets/**"}]) is Choice.ONCE


@pytest.mark.parametrize(
    "rule", [{"command": "git push ..."}, {"command": "git push, git reset *"}, {"write": "a", "agent": " "}]
)
def test_a_deny_rule_that_would_match_nothing_is_refused(rule):
    with pytest.raises(msgspec.ValidationError, match=r"match nothing|names no agent"):
        msgspec.convert({"deny": [rule]}, Supervision)


def test_no_rule_lets_an_agent_change_the_rules(choice, project):
    rules = {"allow": [{"write": "**", "remember": True}, {"read": "**"}, "*"], "compound": True}
    own = str(project / "src/panewatch.toml")
    changes = [write(own), "cp a src/panewatch.toml", "cp panewatch.toml src", "echo >> src/panewatch.toml"]
    assert None not in [choice(call, **rules) for call in changes]
    assert [choice(call, config_file=own, **rules) for call in changes] == [None] * 4
    assert [choice(call, config_file=own, **rules) for call in (read(own), write(project / "a"))] == [Choice.ONCE] * 2
