"""Dictionaries that change between batches, which each peer restricts in its own way."""

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import SUFFIXES, load, open_ipc, rows, save

HISTORIES = {
    "constant": ["abc", "abc", "abc"],
    "growing": ["a", "abc", "abc", "abcde"],
    "replaced": ["abc", "xy", "cax", "abc"],
    "shrinking": ["abcd", "ab", "a"],
    "late": ["", "", "ab"],
}
histories = pytest.mark.parametrize("history", HISTORIES)
suffixes = pytest.mark.parametrize("suffix", SUFFIXES)


def categories(letters):
    indices = pa.array([*reversed(range(len(letters))), None], pa.int8())
    return pa.DictionaryArray.from_arrays(indices, pa.array(list(letters), pa.utf8()))


def batches(history):
    return [pa.record_batch({"c": categories(letters)}) for letters in HISTORIES[history]]


def values(history):
    return [value for letters in HISTORIES[history] for value in (*reversed(letters), None)]


@histories
@pytest.mark.parametrize("deltas", [False, True])
def test_we_read_replacements_and_deltas(history, deltas, tmp_path, read_rows):
    source = save(tmp_path / "theirs.arrows", batches(history), emit_dictionary_deltas=deltas)
    assert [row["c"] for row in read_rows(source)] == values(history)


def test_we_read_deltas_in_a_file(tmp_path, read_rows):
    source = save(tmp_path / "theirs.arrow", batches("growing"), emit_dictionary_deltas=True)
    assert [row["c"] for row in read_rows(source)] == values("growing")


@histories
@suffixes
@pytest.mark.parametrize("option", ["none", "zstd", "slices", "whole"])
def test_every_peer_reads_ours(history, suffix, option, tmp_path, rewrite):
    ours = rewrite(save(tmp_path / "theirs.arrows", batches(history)), suffix, option)
    expected = values(history)
    table = load(ours)
    assert table["c"].to_pylist() == expected
    read_polars = pl.read_ipc if suffix == ".arrow" else pl.read_ipc_stream
    assert read_polars(ours)["c"].to_list() == expected
    frame = pd.read_feather(ours) if suffix == ".arrow" else table.to_pandas()
    assert [None if pd.isna(value) else value for value in frame["c"]] == expected
    assert duckdb.connect().from_arrow(table).fetchall() == [(value,) for value in expected]


def test_a_file_from_deltas_opens_in_polars(tmp_path, rewrite):
    source = save(tmp_path / "theirs.arrows", batches("growing"), emit_dictionary_deltas=True)
    assert pl.read_ipc(rewrite(source, ".arrow"))["c"].to_list() == values("growing")


@pytest.mark.parametrize(("options", "deltas", "replaced"), [((), 0, 2), (("deltas",), 2, 0)])
def test_a_stream_has_deltas_on_request(options, deltas, replaced, tmp_path, rewrite):
    source = save(tmp_path / "theirs.arrows", batches("growing"))
    reader = open_ipc(rewrite(source, ".arrows", *options))
    assert reader.read_all()["c"].to_pylist() == values("growing")
    assert reader.stats.num_dictionary_deltas == deltas
    assert reader.stats.num_replaced_dictionaries == replaced


@histories
@suffixes
def test_a_dictionary_inside_a_dictionary(history, suffix, tmp_path, rewrite, read_rows):
    def outer(letters):
        lists = pa.FixedSizeListArray.from_arrays(categories(letters), 1)
        return pa.DictionaryArray.from_arrays(pa.array(range(len(lists)), pa.int8()), lists)

    nested = [pa.record_batch({"c": outer(letters)}) for letters in HISTORIES[history]]
    expected = [{"c": [value]} for value in values(history)]
    ours = rewrite(save(tmp_path / "theirs.arrows", nested), suffix, "deltas")
    assert rows(load(ours)) == expected
    assert read_rows(ours) == expected
