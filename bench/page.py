"""Put a run's figures into performance.md, between its markers, and draw performance.svg."""

import math
import re
import subprocess
from collections.abc import Callable
from html import escape
from importlib.metadata import version
from pathlib import Path

from figures import Figure, Series, digits, memory_text, size_target, speed_target, time_text
from jobs import SECTIONS

Row = list[str]


def table(header: Row, rows: list[Row]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def marked(text: str, miss: str) -> str:
    return f"**{text}** ✗" if miss else text


def header_of(results: list[Series]) -> Row:
    return ["Job", *(figure.name for figure in results[0].figures), "Mean", "Target"]


def speeds(results: list[Series]) -> str:
    rows = [
        [
            series.job.title,
            series.job.peer,
            *(marked(digits(one.speed), series.speed_miss(one)) for one in series.figures),
            marked(digits(series.speed), series.mean_speed_miss),
            speed_target(series.job),
        ]
        for series in results
    ]
    return table(["Job", "Beside", *header_of(results)[1:]], rows)


def sizes(results: list[Series]) -> str:
    rows = [
        [
            series.job.title,
            *(marked(f"{one.size:.2f}", series.size_miss(one)) for one in series.figures),
            marked(f"{series.size:.2f}", series.mean_size_miss),
            size_target(series.job),
        ]
        for series in results
        if series.size
    ]
    return table(header_of(results), rows)


def cost(figure: Figure) -> Row:
    return [f"{time_text(side)}, {memory_text(side)}" for side in (figure.ours, figure.peer)]


def summary_row(groups: list[Series]) -> Row:
    """One job over all its inputs."""
    whole = Series(groups[0].job, "", [one for series in groups for one in series.figures])
    worst = min(whole.figures, key=lambda one: one.speed)
    longest = max(whole.figures, key=lambda one: one.peer.seconds)
    misses = [f"mean of {series.group}" for series in groups if series.mean_speed_miss]
    misses += [one.name for series in groups for one in series.figures if series.speed_miss(one)]
    return [
        whole.job.title,
        whole.job.peer,
        digits(whole.speed),
        f"{digits(worst.speed)} {worst.name}",
        speed_target(whole.job),
        f"{len(misses)} of {len(whole.figures)}" if len(misses) > 4 else ", ".join(misses),
        longest.name,
        *cost(longest),
    ]


def summary(results: list[Series]) -> str:
    jobs: dict[str, list[Series]] = {}
    for series in results:
        jobs.setdefault(series.job.name, []).append(series)
    header = ["Job", "Beside", "Mean", "Worst", "Target", "Missed on", "Longest", "Ours", "Peer"]
    return table(header, [summary_row(groups) for groups in jobs.values()])


def details(results: list[Series]) -> str:
    pairs = [(series, one) for series in results for one in series.figures]
    before = [""] + [series.job.name for series, _ in pairs]
    rows = [
        [
            "" if series.job.name == last else series.job.title,
            "" if series.job.name == last else series.job.peer,
            one.name,
            marked(
                f"{one.extra_ns:+.1f} ns" if one.values else digits(one.speed),
                series.speed_miss(one),
            ),
            "" if series.job.name == last else speed_target(series.job),
            *cost(one),
        ]
        for (series, one), last in zip(pairs, before, strict=False)
    ]
    return table(["Job", "Beside", "Input", "Speed", "Target", "Ours", "Peer"], rows)


def growth(results: list[Series]) -> str:
    rows = [
        [
            series.job.title,
            *(marked(digits(1 / one.speed), series.speed_miss(one)) for one in series.figures),
        ]
        for series in results
    ]
    return table(header_of(results)[:-2], rows)


def machine() -> str:
    cpus = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    family = re.findall(r"cpu family\s*: (.*)", Path("/proc/cpuinfo").read_text())
    compiler = subprocess.check_output(["cc", "--version"], text=True).splitlines()[0]
    return (
        f"Measured on {len(cpus)} cores of an {cpus[0]} (family {family[0]}) under Linux, with\n"
        f"`{compiler}`, Arrow C++ {version('pyarrow')} and Polars {version('polars')}."
    )


def chart(results: list[Series]) -> str:
    """A bar for each job's mean and a dot for each table, on a logarithmic axis."""
    left, width, top, pitch = 170, 540, 56, 30
    every = [one.speed for series in results for one in series.figures]
    low, high = min(0.8, 0.9 * min(every)), 1.1 * max(every)
    bottom = top + pitch * len(results)

    def x(speed: float) -> int:
        return round(left + width * math.log(speed / low) / math.log(high / low))

    def text(at: int, y: int, words: str, anchor: str = "middle", weight: int = 400) -> str:
        style = f'text-anchor="{anchor}" font-weight="{weight}"'
        return f'<text x="{at}" y="{y}" {style}>{escape(words)}</text>'

    shapes = [
        text(16, 24, "Speed as a multiple of Arrow C++'s, on one thread", "start", 700),
        text(16, 42, "Bars: geometric mean. Dots: the reference tables.", "start"),
    ]
    for tick in (tick for tick in (1, 2, 5, 10, 20, 50, 100, 200, 500) if tick < high):
        colour = "#555" if tick == 1 else "#ddd"
        shapes.append(f'<path d="M{x(tick)} {top}V{bottom}" stroke="{colour}"/>')
        shapes.append(text(x(tick), bottom + 16, f"{tick}\N{MULTIPLICATION SIGN}"))
    for index, series in enumerate(results):
        y = top + pitch * index + pitch // 2
        mean = f"{digits(series.speed)}\N{MULTIPLICATION SIGN}"
        shapes += [
            text(left - 10, y + 4, series.job.title.replace("`", ""), "end"),
            f'<path d="M{x(1)} {y}H{x(series.speed)}" stroke="#8fbce6" stroke-width="18"/>',
            *(f'<circle cx="{x(one.speed)}" cy="{y}" r="3"/>' for one in series.figures),
            text(left + width + 54, y + 4, mean, "end", 700),
        ]
    size = f'width="{left + width + 70}" height="{bottom + 28}"'
    font = 'font-family="sans-serif" font-size="13" fill="#1b2a3a"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])


VIEWS: dict[str, Callable[[list[Series]], str]] = {
    view.__name__: view for view in (speeds, sizes, summary, details, growth)
}


def update_docs(docs: Path, results: list[Series]) -> None:
    """A marker is <!-- VIEW SECTION,... [GROUP] -->, and its block ends at <!-- end -->."""

    def chosen(sections: str, group: str = "") -> list[Series]:
        names = {job.name for section in sections.split(",") for job in SECTIONS[section]}
        return [one for one in results if one.job.name in names and group in ("", one.group)]

    def filled(marker: re.Match[str]) -> str:
        view, *choice = marker[1].split()
        block = machine() if view == "machine" else VIEWS[view](chosen(*choice))
        return f"<!-- {marker[1]} -->\n\n{block}\n\n<!-- end -->"

    page = docs / "performance.md"
    old = page.read_text(encoding="utf-8")
    page.write_text(re.sub(r"(?s)<!-- (.*?) -->.*?<!-- end -->", filled, old), encoding="utf-8")
    (docs / "performance.svg").write_text(chart(chosen("tables", "reference")), encoding="utf-8")
