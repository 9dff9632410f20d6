"""Measurements, their verdicts against the targets, and how the terminal shows them."""

from dataclasses import dataclass, field
from statistics import geometric_mean
from typing import NamedTuple

from jobs import LARGE, Job

NEAR_A_COPY = 1.15


class Side(NamedTuple):
    seconds: float = 0
    memory: int = 0
    size: int = 0


class Figure(NamedTuple):
    """One job on one input."""

    name: str
    ours: Side
    peer: Side
    floor: Side = Side()
    values: int = 0

    @property
    def speed(self) -> float:
        return self.peer.seconds / self.ours.seconds

    @property
    def size(self) -> float:
        return self.ours.size / self.peer.size if self.peer.size else 0

    @property
    def over_copy(self) -> float:
        return self.ours.seconds / self.floor.seconds if self.floor.seconds else 0

    @property
    def extra_ns(self) -> float:
        return 1e9 * (self.ours.seconds - self.peer.seconds) / self.values if self.values else 0


@dataclass
class Series:
    """One job on one group of inputs."""

    job: Job
    group: str
    figures: list[Figure] = field(default_factory=list)

    @property
    def speed(self) -> float:
        return geometric_mean(figure.speed for figure in self.figures)

    @property
    def size(self) -> float:
        sizes = [figure.size for figure in self.figures]
        return geometric_mean(sizes) if all(sizes) else 0

    def speed_miss(self, figure: Figure) -> str:
        """The target that the figure misses, if any."""
        job = self.job
        least = job.least_on.get(figure.name, job.least)
        if figure.speed < least and not (job.copy_suffices and 0 < figure.over_copy <= NEAR_A_COPY):
            return f"{least:.2g}x"
        if f"{self.group}/{figure.name}" in LARGE and 0 < job.most_over_copy < figure.over_copy:
            return f"{job.most_over_copy:.2f} of a copy"
        return f"+{job.most_extra_ns:g} ns" if 0 < job.most_extra_ns < figure.extra_ns else ""

    def size_miss(self, figure: Figure) -> str:
        return f"size {self.job.most_size:.2f}" if 0 < self.job.most_size < figure.size else ""

    @property
    def mean_speed_miss(self) -> str:
        return f"{self.job.mean:.3g}x" if self.speed < self.job.mean else ""

    @property
    def mean_size_miss(self) -> str:
        return f"size {self.job.mean_size:.2f}" if 0 < self.job.mean_size < self.size else ""


def digits(value: float) -> str:
    return f"{value:.0f}" if value >= 99.5 else f"{value:.1f}" if value >= 9.95 else f"{value:.2f}"


def scaled(value: float, units: list[str]) -> str:
    power = sum(value >= 1000**step for step in range(1, len(units)))
    return f"{digits(value / 1000**power)} {units[power]}"


def time_text(side: Side) -> str:
    return scaled(side.seconds * 1e9, ["ns", "µs", "ms", "s"])


def memory_text(side: Side) -> str:
    return f"{side.memory // 1000} kB" if side.memory < 1e6 else f"{digits(side.memory / 1e6)} MB"


def speed_target(job: Job) -> str:
    parts = [
        (job.mean, f"mean {job.mean:.3g}"),
        (job.least, f"each {job.least:.2g}"),
        *((least, f"{name} {least:g}") for name, least in job.least_on.items()),
        (job.most_over_copy, f"large tables {job.most_over_copy:.2f} of a copy"),
        (job.most_extra_ns, f"+{job.most_extra_ns:g} ns"),
    ]
    return ", ".join(text for value, text in parts if value)


def size_target(job: Job) -> str:
    parts = [("mean", job.mean_size), ("each", job.most_size)]
    return ", ".join(f"{name} {value:.2f}" for name, value in parts if value)


def marks(*misses: str) -> str:
    return "".join(f"  MISS {miss}" for miss in misses if miss)


def figure_line(series: Series, figure: Figure) -> str:
    line = f"  {figure.name:14}{digits(figure.speed):>6}x"
    for side in figure.ours, figure.peer:
        line += f" {time_text(side):>10}{memory_text(side):>9}"
    line += f"  size {figure.size:.3f}" if figure.size else ""
    line += f"  {figure.over_copy:.2f} of a copy" if figure.over_copy else ""
    line += f"  {figure.extra_ns:+.2f} ns a value" if figure.values else ""
    return line + marks(series.speed_miss(figure), series.size_miss(figure))


def mean_line(series: Series) -> str:
    line = f"  {'= ' + series.group:14}{digits(series.speed):>6}x"
    line += f"  size {series.size:.3f}" if series.size else ""
    line += f"  (target: {target})" if (target := speed_target(series.job)) else ""
    line += f"  (size: {target})" if (target := size_target(series.job)) else ""
    return line + marks(series.mean_speed_miss, series.mean_size_miss)
