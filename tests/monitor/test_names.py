"""What tells agents apart: name, repository, branch and title."""

import subprocess

from panewatch.system.git import repository_and_branch
from tests.support.claude_records import answer, prompt, used


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def repository(folder):
    folder.mkdir(parents=True)
    git(folder, "init", "-b", "main")
    git(folder, "commit", "--allow-empty", "-m", "Begin")
    return folder


def test_under_a_number_an_agent_takes_its_given_name_or_its_folders(watch, home):
    shop = watch.client("0", cwd=home / "shop")
    watch.until_names("shop")
    watch.client("0", cwd=home / "shop", place=["new-window"])
    watch.until_names("shop", "shop-2")
    watch.client("0", "-n", "cart work", cwd=home / "shop", place=["new-window"])
    watch.until_names("shop", "shop-2", "cart work")
    blog = watch.client("0", cwd=home / "blog", place=["new-window"]).announce(name="blog-a7", nameSource="derived")
    snapshot = watch.until_names("shop", "shop-2", "cart work", "blog")
    assert [snapshot.find(old).name for old in ("0", "0-2", "0-3", "0-4")] == ["shop", "shop-2", "cart work", "blog"]

    blog.announce(name="Fix the feed", nameSource="auto")
    assert watch.until("0-4", lambda agent: agent.title == "Fix the feed").name == "blog"
    blog.announce(name="feed", nameSource="user")
    assert watch.until("feed").alias == "0-4"
    shop.cwd = home / "elsewhere"
    shop.announce()
    blog.announce()
    watch.until("shop", lambda agent: agent.project == "elsewhere")
    assert watch.start().until_names("shop", "shop-2", "cart work", "feed").find("0-4").name == "feed"


def test_a_name_from_tmux_stands_unless_it_is_only_a_number(watch, tmux):
    watch.client("work").announce(name="mine", nameSource="user")
    numbered = watch.client("7")
    tmux("set-option", "-p", "-t", numbered.pane, "@panewatch-name", "42")
    watch.client("8", program="ssh")
    watch.until_names("work", "42", "8")


def test_a_newcomer_in_the_same_folder_does_not_hide_a_crash(watch, home):
    crashes = watch.client("0", cwd=home / "shop").announce("busy")
    watch.until_state("shop", "thinking")
    crashes.kill()
    watch.until_state("shop", "exited", "crashed")
    watch.client("0", cwd=home / "shop", place=["new-window"])
    assert watch.until_names("shop", "shop-2").find("shop").needs_person


def test_a_spec_that_is_configured_by_the_old_name_still_applies(watch, home):
    (watch.client("0", cwd=home / "shop").cwd / "plan.md").write_text("- [x] one\n- [ ] two\n")
    assert watch.start(specs={"0": "plan.md"}).until("shop", lambda agent: agent.progress).progress.done == 1


def test_worktrees_share_a_repository_and_a_new_branch_shows_with_its_command(watch, home):
    shop = repository(home / "shop")
    git(shop, "worktree", "add", "-b", "feature/tax", home / "trees/tax")
    main, _ = watch.client("main", cwd=shop / "src").announce(), watch.client("tax", cwd=home / "trees/tax")
    watch.client("loose")
    shown = [watch.until(name, lambda agent: agent.progress) for name in ("main", "tax", "loose")]
    assert [(each.repository, each.branch) for each in shown] == [("shop", "main"), ("shop", "feature/tax"), ("", "")]
    git(shop, "switch", "-c", "größe")
    main.write(prompt("Fix the sizes"), *used("Bash", command="git switch -c größe"), answer("There."))
    agent = watch.until("main", lambda agent: agent.counters.commands == 1)
    assert (agent.branch, agent.title) == ("größe", "Fix the sizes")


def test_other_layouts_of_a_repository(home):
    shop = repository(home / "shop")
    git(home, "clone", "--bare", shop, "bare.git")
    git(home / "bare.git", "worktree", "add", home / "checkout", "main")
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", repository(home / "library"), "vendor/money")
    git(shop, "switch", "--detach")
    (home / "fake/.git").mkdir(parents=True)
    found = [
        repository_and_branch(str(home / each)) for each in ("checkout", "shop/vendor/money", "shop", "fake", "no")
    ]
    assert found == [("bare", "main"), ("money", "main"), ("shop", ""), ("", ""), ("", "")]
