"""The C Stream Interface, to and from pyarrow, Polars and DuckDB, without leaks."""

import ctypes
import gc
import re
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest
import samples

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
CORPUS = sorted(
    path
    for folder in ("gold", "field")
    for path in (SHARED / "corpus" / folder).rglob("*")
    if path.suffix != ".jsonl" and path.with_suffix(".jsonl").exists()
)
CAPSULE = b"arrow_array_stream"
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", ctypes.pythonapi)
)
open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Stream(ctypes.Structure):
    _fields_ = [
        ("calls", ctypes.c_void_p * 3),
        ("release", ctypes.c_void_p),
        ("data", ctypes.c_void_p),
    ]


class Producer:
    """Gives a new stream to each consumer that asks; `fill` makes it."""

    def __init__(self, header, fill):
        self.header, self.fill = header, fill

    def __arrow_c_stream__(self, requested_schema=None):
        self.header.streams.append(stream := Stream())
        assert self.fill(ctypes.addressof(stream)) is None
        return new_capsule(ctypes.addressof(stream), CAPSULE, None)


class Header:
    def __init__(self, path):
        self.library, self.streams = ctypes.CDLL(str(path)), []
        self.library.live_bytes.restype = ctypes.c_size_t
        for name in ("export_path", "pass_through", "write_path"):
            getattr(self.library, name).restype = ctypes.c_char_p
            getattr(self.library, name).argtypes = [ctypes.c_void_p] * 2

    def read(self, path):
        return Producer(self, lambda out: self.library.export_path(bytes(path), out))

    def pass_through(self, source):
        def fill(out):
            capsule = source.__arrow_c_stream__()
            return self.library.pass_through(open_capsule(capsule, CAPSULE), out)

        return Producer(self, fill)

    def write(self, path, source):
        capsule = source.__arrow_c_stream__()
        if message := self.library.write_path(bytes(path), open_capsule(capsule, CAPSULE)):
            raise OSError(message.decode())
        return path

    def release_unused_streams(self):
        for stream in self.streams:
            if stream.release:
                ctypes.CFUNCTYPE(None, ctypes.c_void_p)(stream.release)(ctypes.addressof(stream))


@pytest.fixture
def header(build_library):
    """Fails a test that leaves memory behind, in the header or in pyarrow."""
    header = Header(build_library("tests/interop/c_data.c"))
    gc.collect(1)
    before = header.library.live_bytes(), pa.total_allocated_bytes()
    yield header
    header.release_unused_streams()
    gc.collect(1)
    if pa.total_allocated_bytes() > before[1]:
        gc.collect()  # slow, but a cycle may have reached the oldest generation
    assert header.library.live_bytes() == before[0]
    assert pa.total_allocated_bytes() <= before[1]


def batches_of(source):
    return list(pa.RecordBatchReader.from_stream(source))


def producer_of(schema, batches):
    return pa.RecordBatchReader.from_batches(schema, batches)


def cuts(batch):
    """Slices that start and end inside a byte of a bitmap, and an empty one."""
    rows = batch.num_rows
    return [
        batch.slice(min(1, rows), max(rows - 2, 0)),
        batch.slice(rows * 2 // 3),
        batch.slice(rows),
    ]


@pytest.mark.parametrize("name", samples.TYPES)
def test_each_type_goes_to_pyarrow_and_back(header, tmp_path, name):
    table = samples.table([name]).replace_schema_metadata({"k": b"\0\xff"})
    source = samples.save(tmp_path / "in.arrows", table, "zstd")
    got = pa.table(header.read(source))
    got.validate(full=True)
    assert got.schema.equals(table.schema, check_metadata=True)
    assert samples.rows(got) == samples.rows(table)
    sliced = pa.Table.from_batches([cut for batch in table.to_batches() for cut in cuts(batch)])
    for sent in (table, sliced):
        written = [header.write(tmp_path / f"out{suffix}", sent) for suffix in samples.SUFFIXES]
        for back in (*map(samples.load, written), pa.table(header.pass_through(sent))):
            back.validate(full=True)
            assert back.schema.equals(table.schema, check_metadata=True)
            assert samples.rows(back) == samples.rows(sent)


@pytest.mark.parametrize("name", samples.TYPES)
def test_the_offset_of_a_sliced_struct_reaches_its_columns(header, tmp_path, name):
    (batch,) = samples.table([name], [70]).to_batches()
    sent = pa.chunked_array([batch.slice(2).to_struct_array().slice(3, 50)])
    back = samples.load(header.write(tmp_path / "out.arrow", sent))
    assert samples.rows(back) == samples.rows(pa.table(batch.slice(5, 50)))


def test_null_structs_over_an_empty_dictionary_are_written(header, tmp_path):
    word = pa.dictionary(pa.int16(), pa.string())
    structs, lists = (
        pa.array([None, {"in": None}, None] * 7, pa.struct([("in", inner)]))
        for inner in (pa.struct([("word", word)]), pa.list_(word, 3))
    )
    encoded = pa.DictionaryArray.from_arrays([1, 0, 20], structs)
    for sent in (structs, structs.slice(10, 9), lists, lists.slice(10, 9), encoded):
        back = samples.load(header.write(tmp_path / "out.arrow", pa.table({"x": sent})))
        back.validate(full=True)
        assert back["x"].to_pylist() == sent.to_pylist()


@pytest.mark.parametrize("name", ["out.arrow", "out.arrows"])
def test_a_dictionary_that_grows_in_place_is_written_without_deltas(header, tmp_path, name):
    words = pa.array(["a", None, "c", "d", "e"])
    chunks = [pa.DictionaryArray.from_arrays([n - 1, 0], words[:n]) for n in (1, 3, 5, 2)]
    table = pa.table({"x": pa.chunked_array(chunks)})
    path = header.write(tmp_path / name, table)
    assert samples.load(path).to_pylist() == table.to_pylist()
    if name.endswith("s"):
        reader = pa.ipc.open_stream(path)
        reader.read_all()
        assert reader.stats.num_dictionary_deltas == 0


def test_a_dictionary_of_extension_values_is_written_as_their_storage(header, tmp_path):
    column = pa.DictionaryArray.from_arrays([0, 0], pa.array([b"0123456789abcdef"], pa.uuid()))
    back = samples.load(header.write(tmp_path / "out.arrow", pa.table({"x": column})))
    assert back["x"].to_pylist() == [b"0123456789abcdef"] * 2


@pytest.mark.parametrize("path", CORPUS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_corpus_goes_to_pyarrow_and_back(header, tmp_path, corpus_format, path):
    def check(batches, expected):
        lines = [line for batch in batches for line in corpus_format["rows"](batch)]
        assert len(lines) == len(expected)
        assert all(
            a == b or corpus_format["same"](a, b) for a, b in zip(expected, lines, strict=True)
        )

    reader = pa.RecordBatchReader.from_stream(header.read(path))
    batches = list(reader)
    # Names cross the interface as C strings, so one that holds a NUL ends there.
    text = re.sub(r'\\u0000[^"]*":', '":', path.with_suffix(".jsonl").read_text())
    check(batches, text.split("\n")[:-1])
    for sent in (batches, [cut for batch in batches for cut in cuts(batch)]):
        expected = [line for batch in sent for line in corpus_format["rows"](batch)]
        check(batches_of(header.pass_through(producer_of(reader.schema, sent))), expected)
        written = header.write(tmp_path / "out.arrows", producer_of(reader.schema, sent))
        back = pa.ipc.open_stream(written)
        assert back.schema.equals(reader.schema, check_metadata=True)
        check(back, expected)


@pytest.fixture(scope="module")
def corpus_format():
    return runpy.run_path(str(SHARED / "rows.py"))


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    count = 30_000
    table = pa.table(
        {
            "city": pa.array(
                ["Oslo", "Lima", "Ouagadougou Centre"][i % 3] for i in range(count)
            ).dictionary_encode(),
            "note": pa.array([f"sale number {i}" for i in range(count)], pa.string_view()),
            "amount": [None if i % 7 == 0 else i for i in range(count)],
        }
    )
    totals = table.group_by("city").aggregate([("amount", "sum")]).to_pylist()
    path = samples.save(
        tmp_path_factory.mktemp("sales") / "sales.arrow", table.to_batches(999), "lz4"
    )
    return path, sorted((row["city"], row["amount_sum"]) for row in totals)


def test_duckdb_queries_a_stream_and_its_result_is_written(header, sales, tmp_path):
    with duckdb.connect() as database:
        database.register("sales", header.read(sales[0]))
        query = (
            "select city, sum(amount)::int from sales where note like 'sale%' group by 1 order by 1"
        )
        assert database.sql(query).fetchall() == sales[1]
        back = samples.load(header.write(tmp_path / "out.arrow", database.sql(query)))
    assert [tuple(row.values()) for row in back.to_pylist()] == sales[1]


def test_polars_queries_a_stream_and_its_frame_is_written(header, sales, tmp_path):
    frame = pl.DataFrame(header.read(sales[0]))
    assert sorted(frame.group_by("city").agg(pl.col("amount").sum()).rows()) == sales[1]
    part = frame.with_columns(
        nothing=None, pair=pl.struct("note", "amount"), both=pl.concat_list("amount", 1)
    ).slice(1003, 5000)
    assert pl.read_ipc(header.write(tmp_path / "out.arrow", part).read_bytes()).equals(part)


def test_batches_outlive_the_stream_and_die_on_other_threads(header, sales):
    columns = [batch["amount"] for batch in batches_of(header.read(sales[0]))]
    assert header.library.live_bytes() > 0
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda _: columns.pop().sum().as_py(), range(len(columns)))
        assert sum(sums) == sum(total for _, total in sales[1])


def test_errors_keep_their_text_both_ways(header, tmp_path):
    def failing():
        yield pa.record_batch({"x": [1]})
        raise ValueError("the sensor is unplugged")

    path = samples.save(tmp_path / "kept.arrows", pa.table({"x": [1, 2]}))
    before = path.read_bytes()
    with pytest.raises(OSError, match="the sensor is unplugged"):
        header.write(path, producer_of(pa.schema({"x": pa.int64()}), failing()))
    assert path.read_bytes() == before
    with pytest.raises(OSError, match="a table is a struct of columns, but this is int64"):
        header.write(path, pa.chunked_array([[1]]))
    path.write_bytes(before[:-12])
    with pytest.raises(OSError, match="recover"):
        batches_of(header.read(path))


@pytest.mark.parametrize(
    "order", [("arrow/c/abi.h", "arrow_ipc.h"), ("arrow_ipc.h", "arrow/c/abi.h")]
)
def test_the_header_stands_beside_arrows(build_program, run, tmp_path, order):
    source = tmp_path / "both.c"
    source.write_text(
        "#define ARROW_IPC_IMPLEMENTATION\n"
        + "".join(f'#include "{name}"\n' for name in order)
        + "int main(void) { struct ArrowArrayStream s; return !arrow_ipc_export_stream(0, &s); }\n"
    )
    run(build_program(source, "-O0", "-Werror", f"-I{pa.get_include()}"))
