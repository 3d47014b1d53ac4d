from tests.faults.checks import FAST, until_exact
from tests.support.simulation import Simulation
from tests.support.waiting import until


def test_a_real_exporter_reads_each_act_as_it_was_meant(tmux, home):
    def answers(text):
        return lambda agent: agent.answer(text)

    acts = {
        ("thinking", None): lambda agent: agent.think(),
        ("thinking", "compacting"): lambda agent: agent.compact(),
        ("reading", None): lambda agent: agent.call("Grep", "TODO"),
        ("working", None): lambda agent: agent.call("Edit", "cart.py"),
        ("testing", None): lambda agent: agent.call("Bash", "pytest -q"),
        ("waiting", "permission"): lambda agent: agent.call("Write", "cart.py", ask=True),
        ("waiting", "question"): lambda agent: agent.question(),
        ("waiting", "plan"): lambda agent: agent.plan(),
        ("complete", None): answers("Task complete."),
        ("idle", None): answers("The cart adds up prices."),
        ("idle", "asked"): answers("Which currency should I use?"),
        ("idle", "interrupted"): lambda agent: (agent.call("Bash", "make", ask=True), agent.interrupt()),
        ("error", "retrying"): lambda agent: agent.retry(),
        ("error", "rate_limit"): lambda agent: agent.usage_limit(),
        **{("error", why): lambda agent, why=why: agent.error(why) for why in ("api", "auth", "billing", "context")},
        ("exited", "quit"): lambda agent: agent.quit(),
        ("exited", "crashed"): lambda agent: agent.crash(),
    }
    expected = {f"{state}-{reason}": (state, reason) for state, reason in acts}
    with Simulation(tmux, home) as simulation, simulation.exporter(*FAST) as exporter:
        agents = simulation.start_many(list(expected))
        simulation.start("new-folder", ready=False).trust()
        exporter.until(lambda scrape: expected.keys() <= scrape.states.keys())
        for agent, act in zip(agents, acts.values(), strict=True):
            agent.prompt()
            agent.use("Read", "cart.py")
            act(agent)
        exporter.until(lambda scrape: scrape.states == expected | {"new-folder": ("waiting", "trust")})
        for agent in agents:
            if agent.at_rest:
                until_exact(exporter, agent)


def test_the_trust_dialog_starts_the_client_or_ends_it(tmux, home):
    with Simulation(tmux, home) as simulation:
        trusted, refused = (simulation.start(name, ready=False) for name in ("trusted", "refused"))
        for agent, keys in ((trusted, ["Down", "Enter"]), (refused, ["Enter"])):
            agent.trust()
            tmux("send-keys", "-t", agent.pane.id, *keys)
        simulation.listen()
        until(lambda: trusted.session_file.path.exists() and not refused.alive, lambda: simulation.typed)
        assert trusted.alive and not refused.session_file.path.exists()
