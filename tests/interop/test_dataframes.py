"""pandas, Polars and DuckDB find in our files what they find in pyarrow's, and we read theirs."""

import duckdb
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest
import samples
from samples import CODECS, SUFFIXES, TYPES, load, rows, save

codecs = pytest.mark.parametrize("codec", CODECS)
suffixes = pytest.mark.parametrize("suffix", SUFFIXES)
cuts = pytest.mark.parametrize("cut", ["batches", "slices", "whole"])

UNIONS = {"sparse_union", "dense_union"}
LIST_VIEWS = {"list_view", "large_list_view"}


def table_without(unsupported):
    """The types left out are those that a peer refuses or misreads in pyarrow's own files."""
    return samples.table([name for name in TYPES if name not in unsupported])


@pytest.fixture(scope="module")
def for_pandas():
    return table_without(UNIONS | {"time_ns"})


@pytest.fixture(scope="module")
def for_polars():
    return table_without(UNIONS | LIST_VIEWS | {"decimal256", "interval", "run_end"})


@pytest.fixture(scope="module")
def for_duckdb():
    return table_without(UNIONS | LIST_VIEWS | {"float16", "decimal256", "list_of_dictionary"})


@codecs
@cuts
def test_pandas_reads_ours(cut, codec, for_pandas, tmp_path, rewrite):
    theirs = save(tmp_path / "theirs.arrow", for_pandas)
    actual, expected = map(pd.read_feather, (rewrite(theirs, ".arrow", codec, cut), theirs))
    # pandas cannot compare arrays that are inside dicts.
    assert actual.pop("nested").to_json() == expected.pop("nested").to_json()
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


@codecs
def test_we_read_pandas_and_keep_its_index(codec, tmp_path, rewrite, read_rows):
    frame = pd.DataFrame(
        {
            "fare": [7.5, None, 12.0],
            "seats": pd.array([1, None, 3], "Int16"),
            "city": ["Kraków", None, ""],
            "size": pd.Categorical(["s", "l", None], ["s", "m", "l"], ordered=True),
            "at": pd.to_datetime(["2024-02-29 13:05", None, "1969-12-31 23:59"], utc=True),
            "tags": [["a"], [], None],
        },
        index=pd.Index([10, 20, 30], name="id"),
    )
    theirs = tmp_path / "theirs.arrow"
    frame.to_feather(theirs, compression=codec.replace("none", "uncompressed"))
    assert read_rows(theirs) == rows(load(theirs))
    pd.testing.assert_frame_equal(pd.read_feather(rewrite(theirs, ".arrow", codec)), frame)


@codecs
@suffixes
@cuts
def test_polars_reads_ours(cut, suffix, codec, for_polars, tmp_path, rewrite):
    theirs = save(tmp_path / f"theirs{suffix}", for_polars)
    read = pl.read_ipc if suffix == ".arrow" else pl.read_ipc_stream
    ours = read(rewrite(theirs, suffix, codec, cut))
    polars.testing.assert_frame_equal(ours, read(theirs), check_exact=True)


@codecs
def test_polars_scans_ours(codec, for_polars, tmp_path, rewrite):
    ours = rewrite(save(tmp_path / "theirs.arrow", for_polars), ".arrow", codec)
    scanned = pl.scan_ipc(ours).select("utf8", "dictionary").slice(65, 20).collect()
    assert scanned.to_dicts() == for_polars.select(["utf8", "dictionary"])[65:85].to_pylist()


@codecs
@suffixes
@pytest.mark.parametrize("level", ["oldest", "newest"])
def test_we_read_polars(level, suffix, codec, for_polars, tmp_path, rewrite, read_rows):
    frame = pl.read_ipc(save(tmp_path / "source.arrow", for_polars)).slice(3)
    theirs = tmp_path / f"theirs{suffix}"
    write = frame.write_ipc if suffix == ".arrow" else frame.write_ipc_stream
    compression = codec.replace("none", "uncompressed")
    write(theirs, compression=compression, compat_level=getattr(pl.CompatLevel, level)())
    assert read_rows(theirs) == rows(load(theirs))
    polars.testing.assert_frame_equal(pl.read_ipc(rewrite(theirs, ".arrow")), frame)


# DuckDB has no IPC code of its own: pyarrow hands it the buffers of a file, and saves its results.


@codecs
@cuts
def test_duckdb_reads_ours(cut, codec, for_duckdb, tmp_path, rewrite):
    def query(path):
        return duckdb.connect().from_arrow(pa.ipc.open_stream(path)).to_arrow_table()

    theirs = save(tmp_path / "theirs.arrows", for_duckdb)
    assert query(rewrite(theirs, ".arrows", codec, cut)).equals(query(theirs))


@codecs
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"arrow_large_buffer_size": True, "arrow_lossless_conversion": True},
        {
            "arrow_output_version": "1.5",
            "produce_arrow_string_view": True,
            "arrow_output_list_view": True,
        },
    ],
)
def test_we_read_duckdb(settings, codec, tmp_path, read_rows):
    query = """
        SELECT i, i % 2 = 0 AS flag, i::UTINYINT AS byte, i / 7 AS ratio,
            (i / 8)::DECIMAL(9, 3) AS price, (i * 1e20)::DECIMAL(38, 2) AS vast,
            repeat('é', i % 20) AS text, encode(text) AS bytes, md5(text)::UUID AS id,
            DATE '1969-10-01' + i::INT AS day, TIME '12:00' + to_seconds(i) AS clock,
            to_timestamp(i * 1e6) AS moment, to_months(i::INT) + to_hours(i) AS span,
            range(i % 4) AS list, [i, NULL]::INT[2] AS pair, MAP {'k': list} AS map,
            {'day': day, 'words': [text]} AS struct, ['a', 'b'][i % 2 + 1]::ENUM('a', 'b') AS enum
        FROM (SELECT nullif(range, 5) AS i FROM range(250))
    """
    result = duckdb.connect(config=settings).sql(query)
    if "arrow_output_version" in settings:  # with views, DuckDB exports these two wrongly
        result = result.select("* EXCLUDE (id, enum)")
    batches = list(result.to_arrow_reader(100))
    theirs = save(tmp_path / "theirs.arrows", batches, codec)
    assert read_rows(theirs) == rows(load(theirs))
