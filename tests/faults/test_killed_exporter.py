import random
import signal
import threading
import time

from tests.faults.checks import FAST, after_runs, counters_never_fall, no_traceback, one_turn, until_exact


def work_until(done, agents, dice):
    while not done.wait(0.02):
        agent = dice.choice(agents)
        agent.prompt()
        for _ in range(dice.randint(0, 3)):
            agent.think(dice.randint(1, 40) / 10)
            agent.call(dice.choice(("Read", "Write", "Edit", "Bash")), f"step{dice.randrange(1000)}")
            done.wait(dice.random() / 30)
            agent.result(failed=dice.random() < 0.2)
        agent.error() if dice.random() < 0.1 else agent.answer()


def test_counts_are_exact_and_never_fall_through_kills_at_random_moments(simulation):
    agents = simulation.start_many(["api", "web", "docs", "infra"])
    dice, done = random.Random(5), threading.Event()
    load = threading.Thread(target=work_until, args=(done, agents, random.Random(6)))
    with simulation.exporter(*FAST) as exporter, counters_never_fall(exporter):
        load.start()
        try:
            for kill in range(9):
                # The pause chooses the moment of the kill. Every third one falls in start-up.
                time.sleep(dice.uniform(0, 1.5))
                exporter.stop(signal.SIGKILL)
                exporter.start(ready=kill % 3 != 1)
        finally:
            done.set()
            load.join()
        for agent in agents:
            until_exact(exporter, agent)
            assert agent.counts["turns"] > 3
        after_runs(exporter)
        for agent in agents:
            until_exact(exporter, agent)
    no_traceback(exporter)


def test_a_conversation_that_is_cleared_while_the_exporter_is_dead_is_read_to_its_end(simulation):
    agent = simulation.start("api")
    one_turn(agent)
    with simulation.exporter(*FAST) as exporter, counters_never_fall(exporter):
        until_exact(exporter, agent)
        exporter.stop(signal.SIGKILL)
        one_turn(agent)
        agent.clear()
        one_turn(agent)
        until_exact(exporter.start(), agent)


def test_what_ended_while_the_exporter_was_dead_is_reported(simulation):
    crashes, quits = simulation.start_many(["crashes", "quits"])
    one_turn(crashes)
    one_turn(quits)
    with simulation.exporter(*FAST) as exporter, counters_never_fall(exporter):
        until_exact(exporter, crashes)
        until_exact(exporter, quits)
        exporter.stop(signal.SIGKILL)
        crashes.crash()
        quits.quit()
        exporter.start()
        exporter.until_state("crashes", "exited", "crashed")
        exporter.until_state("quits", "exited", "quit")
