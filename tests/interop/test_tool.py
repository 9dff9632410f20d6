"""The tool's text against Python's own parsers, and its behaviour on a terminal."""

import csv
import decimal
import fcntl
import io
import json
import os
import pty
import random
import re
import select
import signal
import struct
import subprocess
import termios
import time
import unicodedata
from pathlib import Path

import pyarrow as pa
import pytest

TOOL = os.environ.get("ARROWIPC", Path(__file__).resolve().parents[2] / "build" / "arrowipc")
ODD = "\"\\,;\r\n\t\0\x1b\x7f\x9b=+-@ 'é東😀\u0301\u202e"
COLOUR = re.compile(r"\x1b\[\d+m")


def random_text(draw):
    odds = draw.choice([0, 0.02, 0.5])
    size = draw.choice([0, 1, 12, 13, 31, 32, 33, 63, 64, 65, draw.randrange(200)])
    return "".join(draw.choice(ODD) if draw.random() < odds else "x" for _ in range(size))


def stream_bytes(table):
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=300)
    return sink.getvalue()


@pytest.fixture(params=range(4))
def texts(request, tmp_path):
    """A path and its table: odd text in every layout, under odd names."""
    draw = random.Random(request.param)
    values = [None if draw.random() < 0.1 else random_text(draw) for _ in range(1500)]
    columns = [pa.array(values, kind) for kind in (pa.utf8(), pa.large_utf8(), pa.string_view())]
    columns.append(pa.array(draw.choices(values[:40], k=len(values))).dictionary_encode())
    columns.append(pa.array([[{'"k"': value}] for value in values]))
    table = pa.table(columns, [random_text(draw) + str(i) for i in range(len(columns))])
    (tmp_path / "texts.arrows").write_bytes(stream_bytes(table))
    return tmp_path / "texts.arrows", table


def open_terminal(width):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    modes = termios.tcgetattr(theirs)
    modes[1] &= ~termios.OPOST
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    return ours, theirs


def read_terminal(ours):
    shown = b""
    try:
        while piece := os.read(ours, 65536):
            shown += piece
    except OSError:  # how Linux says that the other side has closed
        pass
    os.close(ours)
    return shown.decode()


def on_terminal(*arguments, width=80, status=0, **variables):
    ours, theirs = open_terminal(width)
    variables = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    process = subprocess.Popen([TOOL, *arguments], stdout=theirs, stderr=theirs, env=variables)
    os.close(theirs)
    shown = read_terminal(ours)
    assert process.wait() == status, shown
    return shown


def columns_of(line):
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in line)
    return len(line) + wide - sum(unicodedata.category(letter) == "Mn" for letter in line)


def test_json_lines_hold_any_text(texts, read_rows):
    path, table = texts
    assert read_rows(path) == table.to_pylist()
    shown = on_terminal("cat", path, "--format", "jsonl")
    assert [json.loads(line) for line in shown.split("\n")[:-1]] == table.to_pylist()


@pytest.mark.parametrize("guard", [False, True])
def test_csv_holds_any_text(texts, guard, arrowipc):
    def cell(text):
        runs = guard and text and re.match(r"[\t\r]|[\0- ]*[=+\-@]", text)
        return "'" + text if runs else text or ""

    path, table = texts
    output = arrowipc("cat", path, "--format", "csv", *([] if guard else ["--no-guard"])).stdout
    header, *lines = csv.reader(io.StringIO(output.decode(), newline=""), strict=True)
    assert header == list(map(cell, table.column_names))
    for line, row in zip(lines, table.to_pylist(), strict=True):
        *plain, nested = row.values()
        assert line[:-1] == list(map(cell, plain))
        assert json.loads(line[-1]) == nested


@pytest.mark.parametrize(
    "command",
    ["cat", "cat --format csv", "cat --format jsonl", "schema", "inspect", "inspect --batch 0"],
)
def test_nothing_steers_the_terminal(texts, command):
    shown = on_terminal(*command.split(), texts[0], NO_COLOR="1").replace("\r\n", "\n")
    assert not re.search("[\0-\t\x0b-\x1f\x7f-\x9f\u202e]", shown)


@pytest.mark.parametrize("width", [80, 200])
def test_a_table_fits_and_is_aligned(texts, width):
    path, table = texts
    path.write_bytes(stream_bytes(table.select([0, 3]).append_column("n", [range(len(table))])))
    shown = on_terminal("cat", path, width=width)
    assert COLOUR.search(shown) and "…" in shown
    for page in COLOUR.sub("", shown).rstrip("\n").split("\n\n"):
        (page_width,) = {columns_of(line) for line in page.split("\n")}
        assert page_width <= width


def test_binary_output_stays_off_the_terminal(texts):
    assert "is a terminal" in on_terminal("convert", texts[0], "-", status=2)


def test_values_that_the_formatter_spells_otherwise(tmp_path):
    members = {f"m{i}" + "x" * i: i for i in range(100)}  # more and longer keys than are kept
    tiny = "0." + "0" * 199 + "1"
    cases = {
        "date": (pa.array([-1], pa.date64()), "1969-12-31"),
        "duration": (pa.array([90], pa.duration("ms")), 90),
        "float": (pa.array([float("-inf")]), "-Infinity"),
        "floats": (pa.array([[float("nan"), 0.5]], pa.list_(pa.float32())), ["NaN", 0.5]),
        "decimal": (pa.array([decimal.Decimal(tiny)], pa.decimal128(1, 200)), tiny),
        "struct" * 20: (pa.array([members]), members),
    }
    path = tmp_path / "values.arrows"
    table = pa.table({name: array for name, (array, _) in cases.items()})
    path.write_bytes(stream_bytes(pa.concat_tables([table, table])))
    row = {name: value for name, (_, value) in cases.items()}
    command = [TOOL, "cat", path, "--format"]
    lines = subprocess.check_output([*command, "jsonl"], text=True).splitlines()
    assert [json.loads(line) for line in lines] == [row, row]
    lines = subprocess.check_output([*command, "csv"], text=True).splitlines()
    cells = [v if isinstance(v, str) else json.dumps(v, separators=",:") for v in row.values()]
    assert list(csv.reader(lines)) == [list(row), cells, cells]


@pytest.mark.parametrize("scale", [0, 1, 8, 9])
def test_decimals_around_64_bits(scale, tmp_path, arrowipc):
    numbers = [0, 5, -5, 2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 2**64 + 5]
    values = [decimal.Decimal(number).scaleb(-scale) for number in numbers]
    path = tmp_path / "decimals.arrows"
    path.write_bytes(stream_bytes(pa.table({"d": pa.array(values, pa.decimal128(38, scale))})))
    lines = arrowipc("cat", path, "--format", "csv").stdout.decode().splitlines()
    assert lines == ["d", *(f"{value:f}" for value in values)]


def test_a_nested_dictionary_is_json_in_csv(tmp_path, arrowipc):
    words = pa.array(["=a", 'b"', None, "c" * 70] * 50).dictionary_encode()
    table = pa.table({"s": pa.StructArray.from_arrays([words], ["w"])})
    path = tmp_path / "nested.arrows"
    path.write_bytes(stream_bytes(table))
    _, *lines = csv.reader(arrowipc("cat", path, "--format", "csv").stdout.decode().splitlines())
    assert [json.loads(cell) for [cell] in lines] == table["s"].to_pylist()


def test_text_of_any_length_keeps_its_quotes_and_controls(tmp_path, arrowipc):
    pick = random.Random(1)
    texts = [
        "x" + "".join(pick.choices('"\\\n\t\x01é' + "a" * plain, k=size))
        for size in range(200)
        for plain in (1, 30, 300)
    ]
    path = tmp_path / "text.arrows"
    path.write_bytes(stream_bytes(pa.table({"t": texts, "list": [[text] for text in texts]})))
    lines = arrowipc("cat", path, "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line) for line in lines] == [{"t": text, "list": [text]} for text in texts]
    printed = arrowipc("cat", path, "--format", "csv").stdout.decode()
    _, *cells = csv.reader(io.StringIO(printed, newline=""))
    assert [(text, json.loads(items)) for text, items in cells] == [(t, [t]) for t in texts]


def test_a_large_dictionary_is_sent_once_among_split_and_joined_batches(tmp_path):
    table = pa.table({"word": pa.array([f"w{i}" for i in range(1000)]).dictionary_encode()})
    source = stream_bytes(pa.Table.from_batches(table.to_batches(max_chunksize=25)))
    path = tmp_path / "out.arrows"
    subprocess.run([TOOL, "convert", "-", path, "--batch-rows", "10"], input=source, check=True)
    with pa.ipc.open_stream(path) as reader:
        assert reader.read_all().equals(table)
        assert (reader.stats.num_record_batches, reader.stats.num_dictionary_batches) == (100, 1)


def test_joining_batches_keeps_their_unused_categories(tmp_path):
    def batch(prefix):
        items = pa.array([f"{prefix}{i}" for i in range(100)]).dictionary_encode()
        return pa.record_batch({"tags": pa.ListViewArray.from_arrays([7], [1], items)})

    table = pa.Table.from_batches([batch("a"), batch("b")])
    path = tmp_path / "out.arrows"
    command = [TOOL, "convert", "-", path, "--batch-rows", "2"]
    subprocess.run(command, input=stream_bytes(table), check=True)
    [joined] = pa.ipc.open_stream(path)
    assert joined.to_pylist() == table.to_pylist()
    assert len(joined["tags"].values.dictionary) == 200


def test_whole_batches_may_replace_an_ordered_dictionary(tmp_path):
    def batch(indices, values):
        array = pa.DictionaryArray.from_arrays(indices, values, ordered=True)
        return pa.record_batch({"size": array})

    sizes = ["s", "m", "l"]
    table = pa.Table.from_batches(
        [batch([0], sizes), batch([1], sizes), batch([0, 2], sizes[::-1])]
    )
    path = tmp_path / "out.arrows"
    command = [TOOL, "convert", "-", path, "--batch-rows", "2"]
    subprocess.run(command, input=stream_bytes(table), check=True)
    assert pa.ipc.open_stream(path).read_all().to_pylist() == table.to_pylist()


def test_inspect_gives_up_on_endless_false_starts(tmp_path):
    """A real message lies behind far more declared metadata than the file could hold."""
    path = tmp_path / "false.arrows"
    false_start = b"\xff" * 4 + (1 << 16).to_bytes(4, "little")
    path.write_bytes(false_start * (1 << 14) + stream_bytes(pa.table({"x": [1]})))
    shown = subprocess.run([TOOL, "inspect", path], capture_output=True, text=True, check=False)
    assert shown.returncode == 1
    assert "unreadable" in shown.stdout
    assert "batch 0" not in shown.stdout


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def live():
    """The start of a stream, and a batch to send after it again and again."""
    batch = pa.record_batch({"n": [1, 2, 3]})
    return batch.schema.serialize().to_pybytes(), batch.serialize().to_pybytes()


def test_a_live_stream_is_shown_as_it_comes(live):
    command = [TOOL, "cat", "-", "--format", "jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as cat:
        cat.stdin.write(b"".join(live))
        wait_until(lambda: select.select([cat.stdout], [], [], 0)[0])
        assert cat.stdout.readline() == b'{"n":1}\n'


def test_long_work_shows_progress_and_clears_it(live):
    ours, theirs = open_terminal(80)
    with subprocess.Popen(
        [TOOL, "validate", "-"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=theirs,
        bufsize=0,
        env={**os.environ, "TERM": "xterm"},
    ) as validate:
        os.close(theirs)
        validate.stdin.write(live[0])
        wait_until(lambda: validate.stdin.write(live[1]) and select.select([ours], [], [], 0)[0])
        validate.stdin.close()
        assert b"ok" in validate.stdout.read()
    assert re.fullmatch(r"(\rstandard input +\d+ rows\x1b\[K)+\r\x1b\[K", read_terminal(ours))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_copy_leaves_nothing(live, number, tmp_path):
    with subprocess.Popen(
        [TOOL, "convert", "-", tmp_path / "out.arrow"],
        stdin=subprocess.PIPE,
        bufsize=0,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as convert:
        convert.stdin.write(b"".join(live))
        wait_until(lambda: list(tmp_path.iterdir()))
        convert.send_signal(number)
        assert convert.wait() == -number
    assert not list(tmp_path.iterdir())


def test_an_interrupt_does_not_wait_for_the_work_in_hand(live, tmp_path):
    """The alarm stands for a batch that outlasts the time given to stop in good order."""
    with subprocess.Popen(
        [TOOL, "convert", "-", tmp_path / "out.arrow"],
        stdin=subprocess.PIPE,
        bufsize=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as convert:
        convert.stdin.write(live[0])
        wait_until(lambda: list(tmp_path.iterdir()))
        [temporary] = tmp_path.iterdir()
        wait_until(lambda: temporary.stat().st_size)
        started = temporary.stat().st_size
        convert.stdin.write(live[1])
        wait_until(lambda: temporary.stat().st_size > started)
        convert.send_signal(signal.SIGSTOP)
        os.waitpid(convert.pid, os.WUNTRACED)
        for number in signal.SIGINT, signal.SIGALRM, signal.SIGCONT:
            convert.send_signal(number)
        assert convert.wait() == -signal.SIGINT
    assert not list(tmp_path.iterdir())
