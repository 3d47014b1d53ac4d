import pytest

from panewatch.clients.keyboard import Choice
from panewatch.storage.supervisor_store import opened
from panewatch.supervisor.patterns import Tally, read_patterns

RULES = {
    "allow": [
        *("pytest *", "tail *", "npm test", "git add *", "git commit *", "git diff *", "echo *", "cat *", "grep *"),
        *(
            "timeout *",
            "env *",
            "bash *",
            "xargs *",
            "printf *",
            "ln *",
            "mv *",
            "source .venv/bin/activate",
            "export *",
        ),
        *("APP=1 make *", {"exactly": "make  all"}, {"write": "src/**"}, {"read": "~/outside/notes"}),
    ],
    "deny": [{"write": "src/deep/**"}, {"read": "secrets/**"}],
}
MESSAGE = 'fix(api): don\'t serve /etc or ../x\n\n- Uses `$HOME` and "$(date)" (see #12); été ✓\n'
ALLOWED = [
    *("pytest -q 2>&1 | tail -20", "CI=1 pytest", "cd src && npm test", "git add -A && git commit -m 'Add it'"),
    f"git commit -m \"$(cat <<'EOF'\n{MESSAGE}EOF\n)\"",
    f"git add . && git commit -F - <<'EOF'\n{MESSAGE}EOF\ngit diff",
    *('pytest || echo failed; echo "status $?"', "pytest |& tail", "# Run them\npytest \\\n  -q # quietly\n"),
    *(
        "pytest &&\n  npm test",
        "(cd src && npm test) && cat README.md",
        "cd src && cat ../README.md",
        "pytest&&npm test",
    ),
    *("pytest >/dev/null 2>&1", "echo a >&2", "pytest > src/log", "pytest &>> src/log", "cd src && echo a > b"),
    *("cat <<EOF > src/a\nplain\nEOF", "tail < README.md", "tail <<< 'a b'", "tail < ../outside/notes"),
    *(
        "export CI=1 NO_COLOR=1 && pytest",
        "APP=1 make x | tail",
        "make  all && npm test",
        "source .venv/bin/activate && pytest",
    ),
    *("timeout 60 pytest -q | tail", "env CI=1 pytest", "bash -c 'pytest | tail'", "bash src/run.sh | tail"),
    *(
        "git diff HEAD~2 HEAD^ stash@{0}",
        'grep -n "/api\\|done$" src',
        "echo ../a /b",
        "git commit -qm 'Fix /api'",
        "grep -rn -A 3 /api src",
        "pytest http://localhost:8000/a",
        "cat src/deep/a | tail",
        "mv src/a src/b && git add src/b",
    ),
]


@pytest.mark.parametrize("line", ALLOWED)
def test_a_line_of_allowed_commands_is_allowed_only_with_the_key(verdict, line):
    assert verdict(line, compound=True, **RULES).choice is Choice.ONCE
    if line not in ("timeout 60 pytest", "env CI=1 pytest", "bash -c 'pytest | tail'"):  # simple commands
        assert verdict(line, **RULES).choice is None


def test_without_the_key_the_reason_is_given(verdict):
    assert str(verdict("pytest | tail", **RULES)) == "it is no simple command, and `compound` is off"
    assert str(verdict("pytest | head", **RULES)) == "no rule matches: head"


@pytest.mark.parametrize(
    ("line", "why", "part"),
    [
        ("pytest && rm x", "no rule matches", "rm x"),
        ("pytest | CI=1 head -3 2>&1", "no rule matches", "head -3"),
        ("pytest\n(ls)", "no rule matches", "ls"),
        ("timeout 5 rm x", "no rule matches", "rm x"),
        ("bash -c 'pytest; rm x'", "no rule matches", "rm x"),
        ('"CI=1" pytest', "no rule matches", ""),
        ("cd src", "no rule matches", ""),
        ("cat a | bash", "cannot be told", "bash"),
        ("cat a | xargs cat", "cannot be told", "xargs cat"),
        ("env -C .. pytest", "cannot be told", ""),
        ("echo $(pytest)", "substitution", "$(pytest)"),
        ('echo "a `pytest`"', "substitution", '"a `pytest`"'),
        ("cat <(pytest)", "substitution", "<(pytest)"),
        ("cat <<EOF\n$(rm x)\nEOF", "not quoted", "$(rm x)"),
        ("echo \"$(cat <<'EOF'\na\nEOF\nrm x\nEOF\n)\"", "different lines", "'EOF'"),
        ("echo \"$(cat <<'EOF'\n1) `rm x`\nEOF\n)\"", "old bash", "`rm x`"),
        ("cat $FILE", "variable", "$FILE"),
        ("pytest > src/a$?", "variable", "$?"),
        ("cat *.py", "wildcard", "*.py"),
        ("cat ~/a", "expands", "~/a"),
        ("pytest &", "background", "&"),
        ("for a in b; do pytest; done", "loop", ""),
        ("time pytest", "keyword", "time"),
        ("pytest 'open", "cannot be parsed", ""),
        ("pytest\rrm x", "control character", "U+000D"),
        ("pyt\\\nest", "different ways", "\\"),
        ("PATH=src pytest", "may change what runs", "PATH"),
        ("PATH=src; pytest", "may change what runs", "PATH"),
        ("env LD_PRELOAD=a.so pytest", "may change what runs", "LD_PRELOAD"),
        ("export BASH_ENV=a && pytest", "may change what runs", "BASH_ENV"),
        ("CI+=1 pytest", "may change what runs", "CI+"),
        ("export -n CI", "changes the shell", ""),
        ("printf -v 'a[$(rm x)]' b", "names a variable", ""),
        ("pytest > log", "no rule lets it write", "> log"),
        ("pytest 2>> src/.env", "no rule lets it write", "2>> src/.env"),
        ("pytest > src/out/a", "no rule lets it write", "> src/out/a"),
        ("(cd src && pytest) > log", "no rule lets it write", "> log"),
        ("cd src; pytest > log", "no rule lets it write", "> log"),
        ("cd src || pytest > log", "no rule lets it write", "> log"),
        ("cd src | pytest > log", "no rule lets it write", "> log"),
        ("cd down && cd .. && pytest > log", "no rule lets it write", "> log"),
        ("cd src && pytest > deep/a", "path of deny", "> deep/a"),
        ("cd src && cat ../secrets/a", "path of deny", "cat ../secrets/a"),
        ("tail < ../outside/a", "no rule lets it read", "< ../outside/a"),
        ("pytest; < README.md", "no command", "< README.md"),
        ("pytest >& log", "kind of redirection", ">& log"),
        ("pytest 1< README.md > /dev/stdout", "kind of redirection", "1<"),
        ("pytest > /dev/tcp/localhost/1", "kind of redirection", "> /dev/tcp/localhost/1"),
        ("ln -s lib src/a && pytest > src/a/b", "earlier command", "src/a/b"),
        ("mv lib src/a && cd src/a/b && pytest", "earlier command", "src/a/b"),
        ("cd .. && pytest", "outside the project", "cd .."),
        ("cd src/out && pytest", "outside the project", "cd src/out"),
        ("cd .git && pytest", "hidden folder", "cd .git"),
        ("cd && pytest", "cannot be told", "cd"),
        ("cd - && pytest", "cannot be told", "cd -"),
        ("pytest | tail /etc/passwd", "outside the project", "/etc/passwd"),
        ("cat http://a/../../../b | tail", "outside the project", "http://a/../../../b"),
        ("grep -A 3 a /etc/passwd | tail", "outside the project", "/etc/passwd"),
        ("grep -f /etc/passwd src | tail", "outside the project", "/etc/passwd"),
        ("git commit -F ../outside/a | tail", "outside the project", "../outside/a"),
        ("".join(f"cd {number}; " for number in range(9)) + "pytest", "too many folders", "cd 5"),
        ("cat " + "a/b," * 4000, "too many words", ""),
        ("echo " + "a" * 20_000, "too long", ""),
        ("cat|" * 1001 + "cat", "too long", ""),
    ],
    ids=lambda value: value[:40],
)
def test_the_part_that_needs_a_person_is_named(verdict, line, why, part):
    found = verdict(line, compound=True, **{**RULES, "deny": RULES["deny"] * ("deny" in why)})
    assert (found.choice, found.part) == (None, part) and why in found.why


@pytest.mark.parametrize("compound", [False, True])
@pytest.mark.parametrize("line", ["pytest > src/deep/a", "tail < secrets/a", "echo $(cat < secrets/a)"])
def test_a_redirection_to_a_denied_path_is_refused(choice, line, compound):
    assert choice(line, compound=compound, **RULES) is Choice.REFUSE


def test_plain_files_can_be_copied_one_after_another(choice, project):
    for name in "ab":
        (project / name).write_text("")
    assert choice("cp a src && cp b src", compound=True, allow=["cp *"]) is Choice.ONCE
    assert choice("cp -fs a c && cp b c", compound=True, allow=["cp *"]) is None


def test_further_variables_can_be_named(choice):
    assert choice("APP_ENV=test pytest", compound=True, **RULES) is None
    assert choice("APP_ENV=test pytest", compound=True, variables=["APP_ENV"], **RULES) is Choice.ONCE
    assert choice("APP_ENV=/etc/x pytest", compound=True, variables=["APP_ENV"], **RULES) is None


def test_the_rules_that_allowed_a_line_are_named(verdict):
    assert str(verdict("pytest | tail > src/a; pytest", compound=True, **RULES)) == (
        'allow command = "pytest *", write = "src/**", command = "tail *"'
    )


def test_the_rule_that_a_line_keeps_lacking_is_suggested(verdict, home):
    with opened(home) as store:
        for line in ("pytest | head -3", "pytest -q 2>&1 | head -3", "head -3", "pytest > log"):
            store.record("builder", "dialog", "ask", f"command {line}", str(verdict(line, compound=True, **RULES)))
    assert read_patterns(home).rules == [Tally('command = "head -3"', 3)]
