"""docs/examples/firmware_link.c on an emulated Cortex-M4, with pyarrow at the other end.

BOARD is the command that runs it, short of its arguments.
"""

import os
import shlex
import subprocess

import pyarrow as pa

TICKS = range(1000)
READINGS = pa.table(
    {
        "time": pa.array([10 * tick for tick in TICKS], pa.uint32()),
        "millivolts": pa.array([3300 - tick for tick in TICKS], pa.int16()),
        "sensor": pa.array([tick % 3 for tick in TICKS], pa.uint8()),
        "fault": [tick % 50 == 1 for tick in TICKS],
    }
)
LINES = [
    f"{row['time']} ms: sensor {row['sensor']} reads {row['millivolts']} mV"
    + (", fault" if row["fault"] else "")
    for row in READINGS.to_pylist()
]


def board(verb, folder):
    command = [*shlex.split(os.environ["BOARD"]), "-append", f"{verb} line"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def send_from_pyarrow(folder, rows_per_batch):
    with pa.ipc.new_stream(folder / "line", READINGS.schema) as writer:
        writer.write_table(READINGS, rows_per_batch)


def test_pyarrow_reads_what_the_board_sends(tmp_path):
    sent = board("send", tmp_path)
    assert sent.returncode == 0, sent.stderr
    table = pa.ipc.open_stream(tmp_path / "line").read_all()
    table.validate(full=True)
    assert table.cast(READINGS.schema) == READINGS
    assert table.schema.types == READINGS.schema.types
    assert board("receive", tmp_path).stdout.splitlines() == LINES


def test_the_board_reads_what_pyarrow_sends(tmp_path):
    send_from_pyarrow(tmp_path, 50)
    received = board("receive", tmp_path)
    assert (received.returncode, received.stdout.splitlines()) == (0, LINES), received.stderr


def test_a_batch_too_large_for_the_block_is_an_error(tmp_path):
    send_from_pyarrow(tmp_path, 1000)
    received = board("receive", tmp_path)
    assert received.returncode == 1
    assert "the block of 4096 bytes is too small: at least" in received.stderr


def test_a_line_that_goes_down_is_an_error_after_the_whole_batches(tmp_path):
    send_from_pyarrow(tmp_path, 50)
    (tmp_path / "line").write_bytes((tmp_path / "line").read_bytes()[:-20])
    received = board("receive", tmp_path)
    assert (received.returncode, received.stdout.splitlines()) == (1, LINES[:950])
    assert "truncated" in received.stderr
