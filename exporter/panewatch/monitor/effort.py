"""Whether the processes that an agent has started are doing anything."""

from panewatch.system.processes import ProcessTable

# An idle helper, such as an MCP server, uses a little too.
_SHARE_OF_A_CORE = 0.02
_LEAST_SECONDS = 0.025


class Effort:
    def __init__(self, table: ProcessTable, stuck_after: float) -> None:
        self._table = table
        self._window = min(max(stuck_after / 4, 0.4), 15.0)
        self._sample: tuple[float, float] | None = None  # the clock, and the CPU seconds used by then

    def is_spent(self, pid: int, with_client: bool, quiet_seconds: float, clock: float) -> bool:
        """True if CPU was used since the last sample. The client itself always uses some, to draw its spinner."""
        if self._sample and clock - self._sample[0] > 4 * self._window + 5:
            self._sample = None
        if (clock - self._sample[0] if self._sample else quiet_seconds) < self._window:
            return False
        processes = (self._table.reread(each) for each in [*self._table.tree(pid)] if with_client or each != pid)
        used = sum(process.cpu_seconds for process in processes if process)
        before, self._sample = self._sample, (clock, used)
        # The sum falls when one command ends and the client, not one of these, has waited for it. That is a step too.
        return bool(before and abs(used - before[1]) > max(_LEAST_SECONDS, _SHARE_OF_A_CORE * (clock - before[0])))
