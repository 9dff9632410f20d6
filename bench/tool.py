"""arrowipc as a whole process, beside Polars and pyarrow that are already imported."""

import os
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"  # Polars reads it on import

import polars as pl
import pyarrow as pa
from figures import Figure, Side

FEWEST_ROUNDS = 3


def cpu_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def peak_resident_size() -> int:
    words = Path("/proc/self/status").read_text().split()
    return 1024 * int(words[words.index("VmHWM:") + 1])


def peer_memory(peer: Callable[[], None]) -> int:
    pa.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = peak_resident_size()
    peer()
    return peak_resident_size() - before


def our_memory(command: list[str]) -> int:
    """GNU time starts it, as a child of ours would inherit this process's peak."""
    timed = ["time", "-f", "%M", *command]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return 1024 * int(done.stderr.split()[-1])


def race(
    command: list[str],
    peer: Callable[[], None],
    outputs: list[Path],
    clock: Callable[[], float],
    seconds: float,
) -> list[Side]:
    """Our standard output goes to the first of `outputs`. Each run finds none of them."""

    def ours() -> None:
        with outputs[0].open("wb") as output:
            subprocess.run(command, stdout=output, check=True)

    memory = [our_memory(command), peer_memory(peer)]
    times: list[list[float]] = [[], []]
    end = time.monotonic() + seconds
    while len(times[0]) < FEWEST_ROUNDS or time.monotonic() < end:
        for side, action in (1, peer), (0, ours):
            for output in outputs:
                output.unlink(missing_ok=True)
            start = clock()
            action()
            times[side].append(clock() - start)
    return [Side(min(taken), peak) for taken, peak in zip(times, memory, strict=True)]


def read_table(path: Path) -> pa.Table:
    return pa.ipc.open_stream(path).read_all()


def time_cat(form: str, tool: str, table: Path, output: Path, seconds: float) -> list[Side]:
    if form == "csv" and any(kind.is_nested() for kind in pl.read_ipc_stream(table).dtypes):
        return []  # Polars refuses

    def peer() -> None:
        frame = pl.read_ipc_stream(table, rechunk=False)
        if form == "csv":
            frame.write_csv(output)
        else:
            frame.write_ndjson(output)

    command = [tool, "cat", str(table), "--format", form, "--threads", "1"]
    sides = race(command, peer, [output], cpu_time, seconds)
    printed = (pl.read_csv if form == "csv" else pl.read_ndjson)(output, infer_schema_length=None)
    assert printed.shape == read_table(table).shape, "other rows or columns were printed"
    return sides


def time_convert(codec: str, tool: str, table: Path, output: Path, seconds: float) -> list[Side]:
    """Both sides use every core."""
    options = pa.ipc.IpcWriteOptions(compression=None if codec == "none" else codec)

    def peer() -> None:
        reader = pa.ipc.open_stream(table)
        with pa.ipc.new_stream(output, reader.schema, options=options) as writer:
            for batch in reader:
                batch.validate(full=True)
                writer.write_batch(batch)

    command = [tool, "convert", str(table), str(output), "--codec", codec]
    sides = race(command, peer, [output.with_suffix(".log"), output], time.perf_counter, seconds)
    written, original = (pl.DataFrame(read_table(path)) for path in (output, table))
    assert written.equals(original), "the output has other values"
    return sides


def time_tool(job: str, tool: Path, table: Path, scratch: Path, seconds: float) -> Figure | None:
    command, _, choice = job.partition("-")
    timer = time_cat if command == "cat" else time_convert
    sides = timer(choice, str(tool), table, scratch / "output.arrows", seconds)
    return Figure(table.stem, sides[0], sides[1]) if sides else None
