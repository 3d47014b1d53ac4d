"""An agent resumes a huge conversation while nine others are being watched."""

import asyncio
import random
import shutil
import sys
import time

from tests.bench import latency
from tests.bench.features import measured_exporter
from tests.bench.table import Figure
from tests.bench.world import MB, cpu_seconds, memory, private_simulation, say, until_caught_up, whole_turn
from tests.support.simulation import scraped_counts, true_counts


def catch_up(megabytes, is_plain):
    with private_simulation() as simulation:
        if shutil.disk_usage(simulation.folder).free < 4 * megabytes * MB:
            sys.exit(f"{simulation.folder} has too little room for a {megabytes} MB transcript. Set TMPDIR.")
        say(f"writing a {megabytes} MB transcript")
        veteran, *others = simulation.start_many(["veteran", *(f"other-{number}" for number in range(9))])
        dice, path = random.Random(4), veteran.transcript.path
        while not path.exists() or path.stat().st_size < megabytes * MB:
            whole_turn(veteran, dice)
        veteran.quit()
        written = path.stat().st_size
        with measured_exporter(simulation, is_plain) as exporter:
            until_caught_up(exporter, len(others))
            pid = exporter.process.pid
            (resting, _), before = memory(pid), cpu_seconds(pid)
            started, seen, counted, delays = asyncio.run(resume(exporter, veteran, others))
            cpu, (_, peak) = cpu_seconds(pid) - before, memory(pid)
            counts = scraped_counts(exporter.scrape(), "veteran")
            assert counts == true_counts(veteran), (counts, true_counts(veteran))
        with path.open("rb") as file:
            records = sum(1 for _ in file)
    size = written / MB
    meanwhile = [delay for began, delay in delays if began < counted and began + delay > seen]
    return [
        Figure("Records, all counted exactly", records, "{:,}"),
        Figure("From the client's start to its counters", counted - started, "{:.2f} s"),
        Figure("Rate, from when the agent showed", size / (counted - seen), "{:.0f} MB/s", at_least=200),
        Figure("The exporter's CPU", cpu, "{:.1f} s"),
        Figure("Resident memory before", resting, "{:.0f} MB"),
        Figure("Resident memory, peak", peak, "{:.0f} MB"),
        Figure("Changes of other agents meanwhile", len(meanwhile), "{}"),
        *([Figure("… the slowest to its message", max(meanwhile), "{:.2f} s", 1)] if meanwhile else []),
    ]


async def resume(exporter, veteran, others):
    async with latency.feed_of(exporter) as feed:
        uncounted = []

        def has_counts(message):
            if message["indicators"]["filesRead"]:
                return True
            uncounted.append(time.monotonic())
            return False

        counted = feed.expect("veteran", has_counts)
        probing = asyncio.create_task(latency.probe(feed, others, lambda: not counted.done()))
        await asyncio.sleep(1)
        started = time.monotonic()
        veteran.restart()
        veteran.ready()
        await asyncio.wait_for(counted, 300)
        delays = await probing
    # If it showed only with its counters, the reading may have begun at any time since its start.
    seen = min(uncounted, default=started)
    return started, seen, counted.result(), [each for state in delays if state != "idle" for each in delays[state]]
