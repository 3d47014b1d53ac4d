"""Which changes are still in progress, and who shares them."""

import random

from msgspec.structs import replace

from panewatch.core.facts import Launch
from panewatch.monitor.shared_files import MOST_NAMED, SharedFiles
from tests.core.agent import PROCESS, START, SteppedAgent
from tests.support.claude_records import answer, boxed, prompt, used
from tests.web.served import agent as record

CART = "/shop/cart.py"


def editing(agent=None, at=None):
    return (agent or SteppedAgent()).writes(prompt(), *used("Edit", file_path=CART), at=at).shows(boxed())


def test_a_finished_job_is_in_progress_for_an_hour_and_is_stepped_when_that_ends():
    agent = editing().writes(answer("It adds up prices.")).status("idle")
    assert agent.step().files_in_progress == {CART: CART}
    assert agent.wait(3590).step().files_in_progress
    assert agent.state.due == 3600
    shown = agent.wait(11).step()
    assert (shown.files_in_progress, [*shown.changed_files]) == ({}, [CART])


def test_a_long_turn_keeps_its_own_changes_but_not_yesterdays():
    agent = editing().writes(answer("Done.")).wait(86400).writes(prompt())
    agent.wait(1).writes(*used("Write", file_path="/shop/tax.py")).status("busy")
    assert [*agent.wait(7200).step().files_in_progress] == ["/shop/tax.py"]


def test_a_commit_ends_it_until_the_next_change():
    agent = editing().status("busy").wait(5).writes(*used("Bash", command="git commit -am Fix"))
    assert agent.step().files_in_progress == {}
    assert editing(agent.wait(5)).step().files_in_progress == {CART: CART}


def test_a_failed_change_is_none_and_an_exit_ends_all():
    agent = editing().writes(*used("Edit", failure="No such text", file_path="/shop/tax.py")).status("busy")
    assert [*agent.step().changed_files] == [CART]
    assert agent.sees(presence="gone").step().files_in_progress == {}


def test_what_a_resumed_or_forked_log_already_held_is_not_this_clients():
    process = replace(PROCESS, started_at=START, launch=Launch(resumes=True))
    shown = editing(SteppedAgent(process=process), at=START - 60).status("idle").step()
    assert (shown.files_in_progress, [*shown.changed_files]) == ({}, [CART])


def test_the_latest_hundred_files_are_kept():
    agent = SteppedAgent().writes(*(each for n in range(150) for each in used("Write", file_path=f"/shop/{n}")))
    assert [*agent.step().changed_files] == [f"/shop/{n}" for n in range(50, 150)]


def worker(name, *files, log=None):
    return record(name, transcript=log or name, files_in_progress={file: file for file in files})


def test_two_clients_in_one_conversation_share_nothing():
    shared = SharedFiles()
    for name in "ab":
        shared.note(name, worker(name, CART, log="one"))
    assert shared.of("a") == {}


def test_only_those_whose_answer_may_have_changed_are_outdated():
    shared = SharedFiles()
    for number in range(1000):
        shared.note(number, worker(f"w{number}", CART))
    shared.take_outdated()
    shared.note(5, worker("w5", CART))
    shared.note(1000, worker("late", CART))
    assert shared.take_outdated() == {1000}
    assert len(shared.of(1000)[CART]) == MOST_NAMED


def test_whatever_comes_and_goes_no_answer_is_left_out_of_date():
    shared, chance, published = SharedFiles(), random.Random(1), {key: {} for key in range(30)}
    for _ in range(1500):
        key, files = chance.randrange(30), chance.sample("abc", chance.randrange(4))
        shared.note(
            key, worker(f"{key}{chance.choice('xxxy')}", *files, log=str(key)) if chance.random() < 0.9 else None
        )
        published |= {each: shared.of(each) for each in shared.take_outdated()}
        assert published == {each: shared.of(each) for each in published}
    assert any(published.values())
