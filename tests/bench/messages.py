"""What becomes of messages between agents while the exporter is killed at random."""

from tests.bench.table import Figure
from tests.bench.world import private_simulation
from tests.supervisor.kills import write_and_kill


def messages(count, seed):
    with private_simulation() as simulation:
        outcome = write_and_kill(simulation, count, seed)
    figures = [
        Figure("Kills", outcome.kills, "{:,}"),
        Figure("Written while no exporter ran", outcome.written_while_down, "{:,}"),
        Figure("Delivered once, to the right agent", outcome.delivered, "{:,}"),
        Figure("Escalated", outcome.escalated.total(), "{:,}"),
        *(Figure(f"… {why}", times, "{:,}") for why, times in outcome.escalated.most_common()),
        Figure("Lost", len(outcome.lost), "{:,}", at_most=0),
        Figure("Doubled", len(outcome.doubled), "{:,}", at_most=0),
        Figure("Sent to the wrong agent", len(outcome.misdelivered), "{:,}", at_most=0),
    ]
    return {f"{outcome.written:,} messages, seed {seed}": figures}
