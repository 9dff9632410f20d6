"""Run the benchmark and print each figure beside its target.

A line gives our speed as a multiple of the peer's, then time and peak memory: ours, the peer's.
A line that starts with = gives the geometric mean of a group.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from figures import Figure, Series, Side, figure_line, mean_line
from jobs import SECTIONS, TOOL, Job
from page import update_docs


class JobError(Exception):
    """A library refused an input, or its output was wrong."""


def matches(patterns: str, *names: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns.split(",") for name in names)


def inputs_of(job: Job, options: argparse.Namespace) -> Iterator[tuple[str, str]]:
    """Each input as its group and a path or the name of a case."""
    if options.folder:
        paths = sorted(options.folder.glob("*.arrows")) if "reference" in job.inputs else []
        yield from (("folder", str(path)) for path in paths)
        return
    for entry in job.inputs:
        group, _, name = entry.partition("/")
        if entry.startswith("="):
            yield "cases", entry[1:]
        for path in sorted((options.build / "tables" / group).glob(f"{name or '*'}.arrows")):
            yield group, str(path)


class Measurer:
    """A process of measure.cpp."""

    def __init__(self, program: Path, seconds: float, scratch: Path, **settings: str) -> None:
        self.process = subprocess.Popen(
            [program, str(seconds), scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
            text=True,
            bufsize=1,
        )

    def ask(self, job: Job, source: str) -> Figure:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(f"{job.name} {source}\n")
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"{job.name} on {source} ended with status {self.process.wait()}")
        reply = json.loads(line, strict=False)
        if "error" in reply:
            raise JobError(reply["error"])
        ours, peer, floor = (Side(*reply[side]) for side in ("ours", "peer", "floor"))
        return Figure(Path(source).stem, ours, peer, floor, reply["values"])


class Runner:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.failures = 0
        program = options.build / "measure"
        self.timer = Measurer(program, options.seconds, scratch)
        # Arrow's default allocator keeps what it is given back, which would hide its use.
        self.weigher = Measurer(program, 0, scratch, ARROW_DEFAULT_MEMORY_POOL="system")

    def measure(self, job: Job, source: str) -> Figure | None:
        """None where the peer cannot do the job."""
        if job in TOOL:
            from tool import time_tool  # its libraries are slow to load

            arrowipc, seconds = self.options.arrowipc, self.options.seconds
            return time_tool(job.name, arrowipc, Path(source), self.scratch, seconds)
        timed, weighed = self.timer.ask(job, source), self.weigher.ask(job, source)
        return timed._replace(
            ours=timed.ours._replace(memory=weighed.ours.memory),
            peer=timed.peer._replace(memory=weighed.peer.memory),
        )

    def run_group(self, series: Series, sources: list[str]) -> None:
        for source in sources:
            try:
                if figure := self.measure(series.job, source):
                    series.figures.append(figure)
                    print(figure_line(series, figure), flush=True)
            except (JobError, subprocess.CalledProcessError, AssertionError) as problem:
                self.failures += 1
                print(f"  {Path(source).stem:14}FAILED: {problem}")

    def run(self, job: Job) -> Iterator[Series]:
        groups: dict[str, list[str]] = {}
        for group, source in inputs_of(job, self.options):
            if matches(self.options.tables, group, Path(source).stem):
                groups.setdefault(group, []).append(source)
        if groups:
            print(f"\n{job.name}: {job.title}; beside {job.peer}".replace("`", ""))
        for group, sources in groups.items():
            series = Series(job.for_group(group), group)
            self.run_group(series, sources)
            if series.figures:
                print(mean_line(series))
                yield series


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with measure and tables/")
    parser.add_argument("arrowipc", type=Path)
    parser.add_argument("--jobs", default="*", help="patterns for jobs or sections, with commas")
    parser.add_argument("--tables", default="*", help="patterns for tables or groups, with commas")
    parser.add_argument("--folder", type=Path, help="run on the .arrows files here instead")
    parser.add_argument("--seconds", type=float, default=0.2, help="to spend on each figure")
    parser.add_argument("--docs", type=Path, help="update the page and the chart in this folder")
    options = parser.parse_args()
    if options.seconds <= 0:
        parser.error("--seconds must be above 0")
    if options.docs and (options.jobs != "*" or options.tables != "*" or options.folder):
        parser.error("the docs take their figures from one whole run")
    return options


def main() -> None:
    options = parse_options()
    print(__doc__.partition("\n\n")[2], end="")
    with tempfile.TemporaryDirectory(dir=options.build) as scratch:
        runner = Runner(options, Path(scratch))
        results = [
            series
            for section, jobs in SECTIONS.items()
            for job in jobs
            if matches(options.jobs, job.name, section)
            for series in runner.run(job)
        ]
        runner.timer.process.communicate()
        runner.weigher.process.communicate()
    if runner.failures:
        sys.exit(f"{runner.failures} failed")
    if not results:
        names = " ".join(job.name for jobs in SECTIONS.values() for job in jobs)
        sys.exit(f"nothing matches.\nsections: {' '.join(SECTIONS)}\njobs: {names}")
    if options.docs:
        update_docs(options.docs, results)


if __name__ == "__main__":
    main()
