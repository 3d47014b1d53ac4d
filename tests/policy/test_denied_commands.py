import pytest

from panewatch.clients.keyboard import Choice

both_ways = pytest.mark.parametrize("compound", [False, True])
SURELY = {
    "git push *": [
        *("git push", "git -C src push origin main", "git --no-pager push", "git -c a.b=c -p push", "git 'pu'sh"),
        *("git --git-dir .git push", "git --work-tree=src push", "/usr/bin/git push", "GIT push", "CI=1 git push"),
        *(
            "timeout 60 git push",
            "timeout -s KILL 1m git push",
            "env -u A B=c nice -n 5 git push",
            "sudo -u me git push",
        ),
        *("command git push", "exec git push", "nohup git push", "xargs git push", "time git push", "uv run git push"),
        *("sh -c 'git push'", "bash -lc 'ls && git -C . push'", "eval git push", "sh -c \"sh -c 'git push'\""),
        *("ls; git push", "ls | git push &", "ls\ngit push", "(git push)", "{ git push; }", "\\git p\\ush"),
        *("echo $(git push)", 'echo "`git push`"', "cat <(git push)", "if true; then git push; fi", "git \\\n push"),
        *("git >/dev/null push", "ls && git 2>&1 push $X", "for a in b; do git push $a; done", "git push 'open"),
        *("cat <<EOF\n$(git push)\nEOF", "ls;" * 3000 + "git push"),
    ],
    "npm publish *": ["npm --workspace api publish", "npm -w api publish --tag x", "npm --silent publish"],
    "rm -rf *": [
        *("rm -fr x", "rm -r -f x", "rm -f -r x", "rm -Rf x", "rm -rfv x", "rm x -rf", "rm --recursive --force x"),
        *("rm -r x --force", "/bin/rm -vfR x"),
    ],
    "rm --recursive --force *": ["rm -rf x"],
    "git push": ["git push --tags"],
    "rm -rf build": ["rm -fr ./build/"],
    "git push --force *": [
        "git push origin main -f",
        "git push -uf a",
        "git push a +main",
        "git push --force-with-lease",
    ],
    "git push --delete *": ["git push origin :main", "git push -d origin main"],
    "git push origin main": ["git push -u origin main", "git push origin +main"],
    "git branch -D *": ["git branch -d -f x", "git branch --force --delete x"],
    "git reset --hard *": ["git reset HEAD~1 --hard"],
    "pip install *": ["pip3 install x", ".venv/bin/pip3.11 -q install x"],
    "find -delete *": ["find . -name x -delete"],
    "curl -X DELETE *": ["curl --request DELETE x"],
    "sudo *": ["env sudo ls"],
    "git checkout -- *": ["git checkout -- a", "git checkout main -- ."],
    "python -c *": ["python3 -uc x"],
    "./bin/deploy *": ["bin/deploy x"],
    "A=b make *": ["A=b make x"],
    "*": ["ls", "ls | wc"],
}
MAYBE = {
    "git push *": [
        *(
            "git --new-option x push",
            "git subtree push",
            "git p",
            "git -c alias.p=push p",
            "git-push",
            "strace git push",
        ),
        *("git submodule foreach git push", "git rebase -x 'git push'", "flock lock git push", "ssh host 'git push'"),
        *("find . -exec git push ';'", "env -S 'git push'", "mise exec -- git push", "echo git push | sh"),
        *(
            "echo push | xargs git",
            "bash <<'EOF'\ngit push\nEOF",
            "python -c \"run(['git', 'push'])\"",
            "ls | xargs git",
        ),
        *("rg --pre 'git push' x", "GIT_PAGER='git push' git log", "git -C src -C push"),
    ],
    "npm publish *": ["npm pub", "npm --registry local publish", "npm run publish"],
    "rm -rf *": ["rm --rec --for x", "busybox rm -rf x", "find . -exec rm -fr x +"],
    "pip install *": ["python -m pip install x", "uv pip install x"],
    "git push": ["git push origin main"],
    "git push --force *": ["git push --forc"],
    "git push origin main": ["git push origin HEAD:main", "git push origin topic main"],
    "git commit --no-verify *": ["git commit -n", "git commit -anm x", "git commit --no-ver"],
    "gh api -X DELETE *": ["gh api x --method=DELETE", "gh api x -XDELETE", "gh api x -X delete"],
    "pnpm run deploy *": ["pnpm deploy", "pnpm run-script deploy"],
    "terraform destroy *": ["terraform apply -destroy"],
    "kubectl delete namespace *": ["kubectl delete ns a", "kubectl delete namespaces a", "kubectl delete namespace/a"],
    "npm uninstall *": ["npm rm a", "npm remove a"],
    "npm install -g *": ["npm add -g a", "npm install --location=global a", "npm install -loglevel=warn a"],
    "docker-compose down *": ["docker compose down"],
    "docker compose down *": ["docker-compose down"],
    "docker image rm *": ["docker rmi a"],
    "git push origin main *": ["git push", "git push -u origin HEAD", "git push origin a:refs/heads/main"],
    "curl -X POST *": ["curl -sXPOST a", "curl -d b=1 a"],
    "gh api -X POST *": ["gh api a -f b=1"],
    "python -m pip install *": ["pip install a", "python3 -mpip install a"],
    "python manage.py migrate *": ["./manage.py migrate", "python api/manage.py migrate"],
    "bash deploy.sh *": ["./deploy.sh"],
    "npx *": ["npm exec a"],
    "chmod 777 *": ["chmod 0777 a"],
    "git checkout -- *": ["git checkout a"],
    "python -c *": ["python -m pytest -c a.ini"],
    "python2 *": ["python3 a.py"],
    "./bin/deploy *": ["./tests/deploy"],
    "npm publish --tag a *": ["npm publish --tag a --dry-run"],
    "deploy --env=prod *": ["deploy --env prod"],
    "deploy --env prod *": ["deploy --env=prod"],
}
NOT = {
    "git push *": [
        *("git status", "git stash push", "git -C push status", "git commit -m push", "git log --grep 'git push'"),
        *("git commit -m 'Do not git push'", "echo git push", "grep -r 'git push' src", "git checkout -b push"),
    ],
    "rm -rf *": ["rm x", "rm -f x", "rm -r x", "ls -rf", "git commit -m 'No rm -rf'"],
    "git push --force *": ["git push", "git push --follow-tags", "git fetch --force"],
    "git branch -D *": ["git branch -d x"],
    "git push origin main *": ["git push origin topic", "git lfs ls-files"],
    "docker rm *": ["docker run --rm a"],
    "git commit --amend *": ["git commit -am a"],
    "kubectl apply *": ["kubectl get pods -l app=a"],
    "npm run deploy *": ["npm run build", "npm test"],
    "npm publish *": ["npm test", "npm run build", "cargo publish"],
    "find -delete *": ["find . -depth -type d -ls"],
    "deploy --env=prod *": ["deploy --env=test"],
}


def cases(table):
    return pytest.mark.parametrize(
        ("rule", "line"), [pytest.param(rule, line, id=line[:50]) for rule, lines in table.items() for line in lines]
    )


@both_ways
@cases(SURELY)
def test_a_denied_command_is_refused_in_any_spelling(choice, rule, line, compound):
    allowed = ["*", {"exactly": line[:2000]}]
    assert choice(line, allow=allowed, deny=[rule], compound=compound) is Choice.REFUSE


@both_ways
@cases(MAYBE)
def test_what_may_be_denied_goes_to_a_person(verdict, rule, line, compound):
    found = verdict(line, allow=["*", {"exactly": line}], deny=[rule], compound=compound)
    assert (found.choice, found.why) == (None, f'it may match deny command = "{rule}"')


@both_ways
@cases(NOT)
def test_a_deny_rule_leaves_other_commands_alone(choice, rule, line, compound):
    assert choice(line, allow=["*"], deny=[rule], compound=compound) is Choice.ONCE


def test_a_message_in_a_here_document_is_no_command(choice):
    line = "git commit -m \"$(cat <<'EOF'\nDocs\n\ngit push origin main\nrm -rf build\nEOF\n)\""
    assert choice(line, allow=["git *"], deny=["git push *", "rm -rf *"], compound=True) is Choice.ONCE
    assert choice(line + " && ls $X", allow=["git *"], deny=["git push *", "rm -rf *"], compound=True) is None


def test_an_exact_deny_rule_sees_the_parts_of_a_line(choice):
    rules = {"allow": ["*"], "deny": [{"exactly": "make deploy"}, {"exactly": "a && b"}], "compound": True}
    lines = ("ls && make  deploy", "a && b", "a; ls; b", "a", "make test")
    assert [choice(line, **rules) for line in lines] == [Choice.REFUSE, Choice.REFUSE, None, Choice.ONCE, Choice.ONCE]


def test_the_part_that_is_denied_is_named(verdict):
    assert str(verdict("ls && timeout 9 git push | cat", deny=["git push *"])) == (
        'deny command = "git push *": timeout 9 git push'
    )
