"""Runs shell commands several at a time, starting them in the order given, and fails if any of them fails.

Each command's output is printed in one piece when it ends, so that the outputs never mix.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import NamedTuple


class Result(NamedTuple):
    command: str
    passed: bool
    seconds: int
    output: str

    def heading(self) -> str:
        minutes, seconds = divmod(self.seconds, 60)
        return f"{'passed' if self.passed else 'FAILED'} {minutes:2}:{seconds:02}  {self.command}"


def run(command: str) -> Result:
    start = time.monotonic()
    # A pipe would stay open for as long as any process that the command left behind.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        status = subprocess.call(command, shell=True, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        output.seek(0)
        return Result(command, status == 0, round(time.monotonic() - start), output.read())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, required=True, help="how many commands run at once")
    parser.add_argument("commands", nargs="+")
    options = parser.parse_args()

    print(f"Running {len(options.commands)} commands, {options.jobs} at a time. Each reports when it ends.", flush=True)
    failed = []
    pool = ThreadPoolExecutor(options.jobs)
    try:
        for ended in as_completed([pool.submit(run, command) for command in options.commands]):
            result = ended.result()
            print(f"\n== {result.heading()}\n{result.output}", end="", flush=True)
            if not result.passed:
                failed.append(result)
    finally:
        # After Ctrl-C, which ends the running commands too, no more are started.
        pool.shutdown(cancel_futures=True)

    print(f"\n{len(options.commands) - len(failed)} of {len(options.commands)} commands passed.")
    for result in failed:
        print(result.heading())
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
