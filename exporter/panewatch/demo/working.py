"""The scripts of the demo's agents that work by themselves, or get into trouble."""

import itertools
from collections.abc import Callable, Sequence

from panewatch.demo.job import Job, Script


def from_a_spec(file: str, tasks: Sequence[str], first: int, news: str = "") -> Callable[[Job], Script]:
    def script(job: Job) -> Script:
        def save(done: int) -> None:
            boxes = "".join(f"- [{'x' if index < done else ' '}] {task}\n" for index, task in enumerate(tasks))
            (job.agent.cwd / file).write_text(f"# {job.agent.name}\n\n{boxes}", encoding="utf-8")

        for start, step in itertools.chain([(len(tasks) // 2, first)], itertools.repeat((0, 0))):
            save(start)
            job.agent.prompt(f"Work through {file}")
            job.agent.use("Edit", job.project.files[0])
            for index in range(start, len(tasks)):
                yield from job.work(step if index == start else 0)
                job.agent.call("Edit", file, old_string=f"[ ] {tasks[index]}", new_string=f"[x] {tasks[index]}")
                save(index + 1)
                job.agent.result()
            job.agent.answer(f"✅ All done. Every task in {file} is implemented and tested.\n\n{news}".strip())
            yield from job.rest(30, 70)

    return script


def from_its_own_list(job: Job) -> Script:
    tasks = ("Map the old index fields", "Write the backfill", "Batch the writes", "Switch reads over", "Drop v1")
    while True:
        job.agent.prompt("Move search to the new index")
        job.agent.tasks(*tasks)
        job.agent.finish_task()
        for _ in tasks[1:]:
            yield from job.think(6, 11)
            yield from job.work()
            job.agent.finish_task()
        job.agent.answer("Task complete. Search reads from the new index.")
        yield from job.rest(20, 50)


def reviews(job: Job) -> Script:
    findings = (
        "@CODE-REVIEW → @ORDER-EXPORT [CSV]: quote the fields that hold commas",
        "@CODE-REVIEW → @CHECKOUT-UI: the total is rounded twice in Cart.tsx",
        "@CODE-REVIEW → @SEARCH-INDEX, @BILLING-BACKEND [SCHEMA]: orders.status is now an enum",
    )
    for finding in itertools.cycle(findings):
        job.agent.prompt("Review the newest branch")
        yield from job.read()
        yield from job.use("Grep", "TODO", 2)
        yield from job.think(2, 4)
        job.agent.answer(f"I have one remark.\n\n{finding}")
        yield from job.rest()
        job.agent.prompt("Look at the tests too")
        for _ in range(4):
            yield from job.read()
            yield from job.think()
        job.agent.answer("The tests cover the change.")
        yield from job.rest()


def leaves_a_server_running(job: Job) -> Script:
    while True:
        job.agent.prompt("Start the component gallery")
        job.agent.use("Edit", job.project.files[0])
        job.agent.background("npm run storybook")
        job.agent.answer("The gallery is serving on port 6006.")
        yield from job.rest(70, 140)
        job.agent.background_ends()
        yield from job.work()
        job.agent.answer("I refreshed the snapshots.")
        yield from job.rest()


def stops_halfway(job: Job) -> Script:
    while True:
        job.agent.prompt("Upgrade the dependencies")
        job.agent.tasks("Bump the lock file", "Mend the type errors", "Run the suite", "Write the release note")
        job.agent.finish_task()
        job.agent.answer("The lock file is updated. Next I will look at the type errors.")
        yield from job.rest(120, 240)
        job.agent.prompt("Carry on")
        for _ in range(3):
            yield from job.work()
            job.agent.finish_task()
        job.agent.answer("All done. The suite passes on the new versions.")
        yield from job.rest(30, 60)


def loops(job: Job) -> Script:
    while True:
        job.agent.prompt("Find out why the checkout test is flaky")
        for _ in range(job.random.randint(14, 22)):
            yield from job.use("Bash", "npx playwright test checkout", 4, "Exit code 1\nTimeout: #pay is not visible")
        for _ in range(5):
            yield from job.work(1)
        job.agent.answer("Task complete. The test now waits for the payment frame.")
        yield from job.rest(30, 60)


def hits_limits(job: Job) -> Script:
    while True:
        job.agent.prompt("Backfill last year's invoices")
        job.agent.use("Read", job.project.files[0])
        for attempt in (1, 2):
            job.agent.retry(attempt, 3)
            yield 3
        job.agent.usage_limit()
        yield from job.rest(100, 200)
        job.agent.prompt("Try again")
        for _ in range(6):
            yield from job.work()
        job.agent.compact()
        yield 8
        job.agent.answer("The first quarter is loaded.")
        yield from job.rest()


def crashes(job: Job) -> Script:
    for pieces in itertools.chain([0], itertools.repeat(8)):
        job.agent.prompt("Profile the nightly import")
        for _ in range(pieces):
            yield from job.work()
        yield from job.read()
        yield from job.think(6, 7)
        job.agent.crash()
        yield from job.rest(70, 140)
        job.agent.session_file.path.unlink()
        job.agent.restart()
        job.agent.ready()
        yield 3


def comes_and_goes(job: Job) -> Script:
    while True:
        job.agent.prompt("Label the new issues")
        yield from job.think(2, 3)
        yield from job.use("Bash", "gh issue list --search no:label", 3)
        job.agent.answer("The new issues have labels.")
        yield 3
        job.agent.quit()
        yield from job.rest(10, 14)
        job.agent.restart()


def is_slow_to_start(job: Job) -> Script:
    while True:
        job.agent.opening(["Installing an update, please wait"])
        yield from job.rest(40, 60)
        job.agent.trust()
        yield from job.rest(60, 120)
        job.agent.ready()
        job.agent.prompt("Make the settings screen work offline")
        for _ in range(12):
            yield from job.work()
        job.agent.answer("Task complete. Settings are cached on the device.")
        yield 20
        job.agent.quit()
        yield 10
        job.agent.restart()
