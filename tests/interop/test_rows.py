"""Structs and builders meet pandas and Polars: what they write opens, and loads after a re-save."""

import datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest


def save(table, path):
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=300)


def load(path):
    table = pa.ipc.open_file(path).read_all()
    table.validate(full=True)
    return table


@pytest.fixture(scope="module")
def telemetry(build_program):
    return build_program("docs/examples/telemetry.c")


@pytest.fixture(scope="module")
def recording(run, telemetry, tmp_path_factory):
    path = tmp_path_factory.mktemp("telemetry") / "run.arrow"
    run(telemetry, "record", path)
    return path


def test_the_recording_opens_in_pandas(recording):
    frame = pd.read_feather(recording)
    assert frame["frame"].tolist() == list(range(1000))
    assert frame["pos"][3].tolist() == [1.5, 1.5, 0]
    assert frame["state"].cat.categories.tolist() == ["idle", "run", "dead"]
    assert frame["state"][:4].tolist() == ["idle", "run", "dead", "idle"]
    assert frame["time"][1] == pd.Timestamp(16667, unit="us")
    assert frame["time"].isna().sum() == 500


def by_pandas(source, target):
    pd.read_feather(source).to_feather(target)


def by_pandas_with_other_types(source, target):
    frame = pd.read_feather(source)
    frame["pos"] = [position.tolist() for position in frame["pos"]]
    frame["state"] = frame["state"].cat.reorder_categories(["run", "dead", "idle"])
    frame = frame.astype({"frame": "float64", "name": "category", "time": "datetime64[ns]"})
    frame["extra"] = 1
    frame[frame.columns[::-1]].to_feather(target)


def by_polars(source, target):
    pl.read_ipc(source).write_ipc(target, compression="zstd")


def by_polars_with_other_types(source, target):
    types = {"frame": pl.Int64, "pos": pl.List(pl.Float64), "state": pl.String}
    pl.read_ipc(source).cast({**types, "time": pl.Datetime("ns")}).write_ipc_stream(target)


@pytest.mark.parametrize(
    "resave", [by_pandas, by_pandas_with_other_types, by_polars, by_polars_with_other_types]
)
def test_the_recording_loads_after_a_resave(run, telemetry, recording, tmp_path, resave):
    resave(recording, tmp_path / "again")
    original = run(telemetry, "replay", recording).stdout
    assert len(original.splitlines()) == 1000
    assert run(telemetry, "replay", tmp_path / "again").stdout == original


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("frame", -1, "does not fit exactly"),
        ("frame", 0.5, "does not fit exactly"),
        ("frame", None, "it is null"),
        ("name", "sixteen letters!", "too long"),
        ("state", "flying", 'no value named "flying"'),
        ("pos", [1.0, 2.0], "a list of 2"),
    ],
)
def test_an_edit_that_would_be_lost_is_named(
    run, telemetry, recording, tmp_path, column, value, cause
):
    columns = load(recording).to_pydict()
    columns[column][777] = value
    save(pa.table(columns), tmp_path / "edited")
    done = run(telemetry, "replay", tmp_path / "edited", status=1)
    assert len(done.stdout.splitlines()) == 777
    assert f'row 777, column "{column}"' in done.stderr.decode()
    assert cause in done.stderr.decode()


def test_nan_survives_pandas(run, telemetry, recording, tmp_path):
    frame = pd.read_feather(recording)
    frame["pos"] = [[float("nan"), 1.0, 2.0]] * len(frame)
    frame.to_feather(tmp_path / "again")
    assert load(tmp_path / "again")["pos"][0].as_py() == [None, 1.0, 2.0]
    assert run(telemetry, "replay", tmp_path / "again").stdout.count(b"at nan 1.0 2.0") == 1000


def mixed_table():
    moment = datetime.datetime(2024, 2, 29, 13, 5, 0, 250000)
    columns = {
        "is it": (pa.bool_(), [True, False]),
        "int": (pa.int8(), [-128, 127]),
        "big": (pa.uint32(), [0, 2**32 - 1]),
        "ratio": (pa.float32(), [0.1, -1e30]),
        "price": (pa.decimal128(12, 2), [Decimal("-12.50"), Decimal("0.01")]),
        "huge": (pa.decimal128(38, 0), [Decimal(10**37), Decimal(-1)]),
        "day": (pa.date32(), [moment.date(), datetime.date(1900, 1, 1)]),
        "time": (pa.time32("ms"), [moment.time(), datetime.time()]),
        "seen": (pa.timestamp("ms", "Europe/Paris"), [moment, moment]),
        "took": (pa.duration("s"), [datetime.timedelta(days=-1), datetime.timedelta()]),
        'é "*/': (pa.string(), ["", "a text too long for a view"]),
        "kind": (pa.dictionary(pa.int8(), pa.string()), ["b", "a"]),
        "uuid": (pa.binary(3), [b"\0\1\2", b"abc"]),
        "tags": (pa.list_(pa.string()), [[], ["a", "b"]]),
        "pos": (pa.list_(pa.float32(), 2), [[1, 2], [3, 4]]),
        "at": (pa.struct({"x": pa.int16(), "y": pa.string()}), [{"x": 1}, {"y": "a"}]),
        "hits": (pa.list_(pa.struct({"part": pa.int8()})), [[{"part": 1}, {}], []]),
    }
    return pa.table(
        {name: pa.array([*values, None] * 200, kind) for name, (kind, values) in columns.items()}
    )


@pytest.fixture(scope="module")
def mixed(arrowipc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    save(mixed_table(), folder / "mixed.arrow")
    done = arrowipc("gen", folder / "mixed.arrow")
    assert done.stderr == b""
    (folder / "row.h").write_bytes(done.stdout)
    return folder


@pytest.mark.parametrize("resave", [None, by_pandas, by_polars])
def test_a_generated_struct_keeps_every_value(run, build_program, mixed, tmp_path, resave):
    copy_rows = build_program("tests/interop/copy_rows.c", f"-I{mixed}")
    run(copy_rows, mixed / "mixed.arrow", tmp_path / "ours")
    if resave:
        resave(tmp_path / "ours", tmp_path / "theirs")
        run(copy_rows, tmp_path / "theirs", tmp_path / "ours")
    assert load(tmp_path / "ours").to_pylist() == mixed_table().to_pylist()


def test_a_built_table_opens_in_pyarrow_and_polars(run, build_program, tmp_path):
    run(build_program("docs/examples/builder.c"), tmp_path / "orders.arrow")
    rows = [
        {"id": 1, "city": "Oslo", "price": Decimal("12.50"), "items": ["tea", "buns"]},
        {"id": 2, "city": None, "price": Decimal("4.00"), "items": ["tea"]},
        {"id": 3, "city": "Oslo", "price": Decimal("0.00"), "items": []},
    ]
    assert load(tmp_path / "orders.arrow").to_pylist() == rows
    assert pl.read_ipc(tmp_path / "orders.arrow").to_dicts() == rows
