"""A metric's name, help and value, declared together."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from panewatch.printable import printable

Subject = TypeVar("Subject")
# None for no series; a number for a family without labels; else a number for each tuple of label values.
Reading = float | Mapping[tuple[str, ...], float] | None


@dataclass(frozen=True)
class Family(Generic[Subject]):
    name: str
    help: str
    read: Callable[[Subject], Reading]
    labels: tuple[str, ...] = ()

    @property
    def type(self) -> Literal["counter", "gauge"]:
        return "counter" if self.name.endswith("_total") else "gauge"

    def samples(self, subject: Subject) -> Iterable[tuple[tuple[str, ...], float]]:
        reading = self.read(subject)
        if reading is None:
            return ()
        return (((), reading),) if isinstance(reading, int | float) else reading.items()


class FamilyCollector(Collector, Generic[Subject]):
    """Reads `families` off whatever `subject` returns at each scrape, which may be on any thread."""

    def __init__(self, families: Sequence[Family[Subject]], subject: Callable[[], Subject]) -> None:
        self._families, self._subject = families, subject

    def collect(self) -> Iterator[Metric]:
        subject = self._subject()
        for family in self._families:
            kind = CounterMetricFamily if family.type == "counter" else GaugeMetricFamily
            metric = kind(family.name, family.help, labels=family.labels)
            for values, number in family.samples(subject):
                metric.add_metric([printable(value) for value in values], number)
            if metric.samples:
                yield metric
