"""An agent's last answer, tasks and changed files, and the warning that two agents share a file."""

import json

from prometheus_client import CollectorRegistry

from panewatch.model import Changed, Task
from panewatch.server.metrics.exposition import Exposition
from tests.support.claude_records import answer, api_error, as_lines, dialog, prompt, used
from tests.support.exporter import Scrape


def test_two_agents_that_change_one_file_are_told_of_each_other(watch, tmux, home):
    api, worktree = watch.client("api").announce(), watch.client("worktree").announce()
    (home / "link").symlink_to(api.cwd)
    web = watch.client("web").announce()
    own, linked = str(api.cwd / "cart.py"), str(home / "link/cart.py")
    api.write(prompt(), *used("Edit", file_path="cart.py"), *used("Write", file_path="only.py"))
    worktree.write(prompt(), *used("Edit", file_path="cart.py"))
    watch.until("api", lambda agent: len(agent.changed_files) == 2)
    watch.until("worktree", lambda agent: agent.changed_files)
    assert not any(agent.shared_files for agent in watch.step().agents.values())

    web.write(prompt())
    subagent = web.transcript.with_suffix("") / "subagents/agent-1.jsonl"
    subagent.parent.mkdir(parents=True)
    subagent.write_text(as_lines(used("Edit", file_path=linked)))
    watch.until("api", lambda agent: agent.shared_files == {own: ("web",)})
    assert watch.step().find("web").shared_files == {linked: ("api",)}
    assert any(isinstance(each, Changed) and each.agent.shares_files_with == ["web"] for each in watch.events)

    scrape = Scrape(b"".join(Exposition(watch.hub, CollectorRegistry(), 0.5).render()).decode())
    counted = {each.labels["agent"]: each.value for each in scrape.select("panewatch_agent_shared_files")}
    assert (counted, "cart.py" in scrape.text) == ({"api": 1, "web": 1}, False)

    watch.start()
    tmux("rename-session", "-t", "web", "site")
    watch.until("api", lambda agent: agent.shares_files_with == ["site"])
    assert watch.step().find("worktree").shared_files == {}
    web.kill()
    watch.until("api", lambda agent: not agent.shared_files)


def test_the_last_answer_and_the_todo_list_outlast_further_work_and_a_restart(watch):
    client = watch.client("api").announce("busy")
    todos = [{"content": "Add tax", "status": "completed"}, {"content": "Round it", "status": "pending"}]
    client.write(prompt(), answer("It adds up prices."), prompt("Add tax"), *used("TodoWrite", todos=todos))
    for _ in range(2):
        agent = watch.start().until("api", lambda agent: agent.tasks)
        assert agent.tasks == (Task("Add tax", True), Task("Round it", False))
        assert agent.last_answer == "It adds up prices."


def test_a_turn_that_was_cut_short_has_no_last_answer(watch):
    cut_short = {"stopped": prompt("[Request interrupted by user]"), "failed": api_error("API Error: 500")}
    for name, ending in cut_short.items():
        watch.client(name).announce().write(prompt(), answer("The tests pass."), prompt("Add tax"), ending)
    watch.start()
    for name in cut_short:
        assert watch.until(name, lambda agent: agent.counters and agent.counters.turns == 2).last_answer == ""


def test_task_files_are_given_in_the_order_of_their_numbers(watch):
    client = watch.client("api").announce()
    (folder := watch.claude_dir / "tasks" / client.session_id).mkdir(parents=True)
    for number, status in ((10, "pending"), (2, "completed"), (3, "deleted")):
        (folder / f"{number}.json").write_text(json.dumps({"subject": f"Step {number}", "status": status}))
    assert watch.until("api", lambda agent: agent.tasks).tasks == (Task("Step 2", True), Task("Step 10", False))


def test_a_specs_boxes_are_its_tasks_however_large_it_is(watch):
    client = watch.client("api").announce()
    (client.cwd / "tasks.md").write_text("- [x] Add tax\n- [ ] Round it\n\n```\n- [ ] no task\n```\n")
    watch.start(spec_refresh=0.5)
    assert watch.until("api", lambda agent: agent.tasks).tasks == (Task("Add tax", True), Task("Round it", False))
    (client.cwd / "tasks.md").write_text("".join(f"- [ ] Étape {number}\n" for number in range(1500)))
    agent = watch.until("api", lambda agent: agent.progress.open == 1500)
    assert agent.tasks == tuple(Task(f"Étape {number}", False) for number in range(200))


def test_a_need_that_is_marked_seen_stays_so_over_a_restart(watch):
    watch.client("api").announce("waiting", waitingFor="permission prompt").show(dialog())
    need = watch.until("api", lambda agent: agent.need).need
    watch.engine.mark_seen(need.id)
    watch.until("api", lambda agent: agent.need_is_seen)
    agent = watch.start().until("api", lambda agent: agent.need)
    assert (agent.need.id, agent.need_is_seen) == (need.id, True)
