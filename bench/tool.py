"""arrowipc as a whole process, beside Polars and pyarrow that are already imported."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"  # Polars reads it on import

import polars as pl
import pyarrow as pa
from figures import Figure, Side

FEWEST_ROUNDS = 3
CPU, WALL = 0, 1


def peak_resident_size() -> int:
    words = Path("/proc/self/status").read_text().split()
    return 1024 * int(words[words.index("VmHWM:") + 1])


def peer_memory(peer: Callable[[], None]) -> int:
    pa.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = peak_resident_size()
    peer()
    return max(peak_resident_size() - before, 0)


def our_memory(command: list[str], output: Path) -> int:
    """GNU time starts it, as a child of ours would inherit this process's peak."""
    timed = ["time", "-f", "%M", *command]
    with output.open("wb") as file:
        done = subprocess.run(timed, stdout=file, stderr=subprocess.PIPE, check=True)
    return 1024 * int(done.stderr.split()[-1])


def run_ours(command: list[str], output: Path) -> tuple[float, float]:
    """The process's CPU time, and the wall time from starting it to its end."""
    redirect = (os.POSIX_SPAWN_OPEN, 1, output, os.O_WRONLY | os.O_CREAT, 0o644)
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, {}, file_actions=[redirect]), 0)
    wall = time.perf_counter() - start
    assert status == 0, "arrowipc failed"
    return usage.ru_utime + usage.ru_stime, wall


def run_peer(peer: Callable[[], None]) -> tuple[float, float]:
    cpu, wall = time.process_time(), time.perf_counter()
    peer()
    return time.process_time() - cpu, time.perf_counter() - wall


def race(
    command: list[str], peer: Callable[[], None], outputs: list[Path], clock: int, seconds: float
) -> list[Side]:
    """Our standard output goes to the first of `outputs`. Each run finds none of them."""
    memory = [our_memory(command, outputs[0]), peer_memory(peer)]
    times: list[list[float]] = [[], []]
    end = time.monotonic() + seconds
    while len(times[0]) < FEWEST_ROUNDS or time.monotonic() < end:
        for side in 1, 0:
            for output in outputs:
                output.unlink(missing_ok=True)
            times[side].append((run_peer(peer) if side else run_ours(command, outputs[0]))[clock])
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
    sides = race(command, peer, [output], CPU, seconds)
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
    sides = race(command, peer, [output.with_suffix(".log"), output], WALL, seconds)
    written, original = (pl.DataFrame(read_table(path)) for path in (output, table))
    assert written.equals(original), "the output has other values"
    return sides


def time_tool(job: str, tool: Path, table: Path, scratch: Path, seconds: float) -> Figure | None:
    command, _, choice = job.partition("-")
    timer = time_cat if command == "cat" else time_convert
    sides = timer(choice, str(tool), table, scratch / "output.arrows", seconds)
    return Figure(table.stem, sides[0], sides[1]) if sides else None
