"""Write shards on a Dask cluster, then total them in ranges of batches. shards.c does the work.

usage: dask_totals.py PROGRAM FOLDER [SCHEDULER]

Without a scheduler's address this starts two worker processes on this machine. With one, every
worker needs PROGRAM and FOLDER under the same paths.
"""

import subprocess
import sys
from pathlib import Path

from distributed import Client

SHARDS = 6
BATCHES_PER_SHARD = 10
BATCHES_PER_TASK = 4


def call(*command: object) -> list[int]:
    output = subprocess.check_output([str(word) for word in command])
    return [int(word) for word in output.split()]


def write_shard(shard: int, program: Path, folder: Path) -> Path:
    path = folder / f"{shard}.arrow"
    call(program, "write", path, shard, BATCHES_PER_SHARD)
    return path


def batch_ranges(path: Path, program: Path) -> list[tuple[Path, int, int]]:
    (count,) = call(program, "count", path)
    starts = range(0, count, BATCHES_PER_TASK)
    return [(path, first, min(first + BATCHES_PER_TASK, count)) for first in starts]


def total_range(task: tuple[Path, int, int], program: Path) -> list[int]:
    return call(program, "total", *task)


def connect(scheduler: str | None = None) -> Client:
    if scheduler:
        return Client(scheduler)
    return Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def totals(client: Client, program: Path, folder: Path) -> tuple[int, int]:
    """The number of rows and the sum of their cents."""
    paths = client.map(write_shard, range(SHARDS), program=program, folder=folder)
    ranges = client.gather(client.map(batch_ranges, paths, program=program))
    tasks = [task for shard in ranges for task in shard]
    parts = client.gather(client.map(total_range, tasks, program=program))
    return sum(rows for rows, _ in parts), sum(cents for _, cents in parts)


if __name__ == "__main__":
    with connect(*sys.argv[3:]) as cluster:
        print(*totals(cluster, Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()))
