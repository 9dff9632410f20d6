"""Every type, codec and format between the header and pyarrow, in both directions."""

import random

import pyarrow as pa
import pytest
import samples
from samples import CODECS, SUFFIXES, TYPES, load, rows, save

codecs = pytest.mark.parametrize("codec", CODECS)
suffixes = pytest.mark.parametrize("suffix", SUFFIXES)
types = pytest.mark.parametrize("name", TYPES)


@pytest.fixture(scope="module")
def everything():
    return samples.table(TYPES)


@types
def test_we_read_each_type(name, tmp_path, read_rows):
    table = samples.table([name])
    expected = rows(table)
    for suffix in SUFFIXES:
        for codec in CODECS:
            assert read_rows(save(tmp_path / f"theirs{suffix}", table, codec)) == expected


@types
def test_pyarrow_reads_each_type(name, tmp_path, rewrite):
    table = samples.table([name])
    source = save(tmp_path / "theirs.arrows", table)
    for suffix in SUFFIXES:
        for codec in CODECS:
            assert load(rewrite(source, suffix, codec)).equals(table)


@types
@pytest.mark.parametrize("cut", ["slices", "whole"])
def test_pyarrow_reads_sliced_and_joined_batches(name, cut, tmp_path, rewrite):
    table = samples.table([name])
    source = save(tmp_path / "theirs.arrows", table)
    for suffix, codec in zip(SUFFIXES, ["none", "lz4"], strict=True):
        ours = rewrite(source, suffix, cut, codec)
        assert load(ours).equals(table)
        assert (load(ours)[0].num_chunks == 1) == (cut == "whole")


def test_we_read_slices(everything, tmp_path, read_rows):
    pieces = pa.concat_tables(everything.slice(start, 9) for start in range(0, 371, 13))
    assert read_rows(save(tmp_path / "theirs.arrows", pieces)) == rows(pieces)


@suffixes
@pytest.mark.parametrize("codec", ["lz4", "zstd"])
@pytest.mark.parametrize("option", ["compact", "checksums", "small_tables"])
def test_pyarrow_reads_each_codec_option(option, codec, suffix, everything, tmp_path, rewrite):
    source = save(tmp_path / "theirs.arrows", everything)
    assert load(rewrite(source, suffix, codec, option)).equals(everything)


@suffixes
def test_pyarrow_reads_what_we_append_to_its_file(suffix, everything, tmp_path, rewrite):
    save(tmp_path / f"ours{suffix}", everything)
    appended = rewrite(save(tmp_path / "more.arrows", everything), suffix, "append")
    assert load(appended).equals(pa.concat_tables([everything, everything]))


@suffixes
def test_we_read_the_old_framing(suffix, tmp_path, read_rows):
    table = samples.table(sorted(TYPES.keys() - {"run_end"}))
    old = {"use_legacy_format": True, "metadata_version": pa.ipc.MetadataVersion.V4}
    assert read_rows(save(tmp_path / f"theirs{suffix}", table, **old)) == rows(table)


@suffixes
def test_a_table_without_batches_keeps_its_schema(suffix, everything, tmp_path, rewrite):
    source = tmp_path / "theirs.arrows"
    pa.ipc.new_stream(source, everything.schema).close()
    ours = load(rewrite(source, suffix))
    assert (ours.schema, len(ours)) == (everything.schema, 0)


def test_metadata_survives_at_every_level(tmp_path, rewrite):
    item = pa.field("item", pa.int8(), nullable=False, metadata={"unit": "m"})
    schema = pa.schema([pa.field("a", pa.list_(item), metadata={"": "é"})], {"by": "a\0b"})
    source = tmp_path / "theirs.arrow"
    with pa.ipc.new_file(source, schema, metadata={"footer": "yes"}) as writer:
        writer.write_batch(pa.record_batch([[[1]]], schema=schema), custom_metadata={"batch": "0"})
    ours = pa.ipc.open_file(rewrite(source, ".arrow"))
    assert ours.schema.equals(schema, check_metadata=True)
    assert ours.metadata == {b"footer": b"yes"}
    assert dict(ours.get_batch_with_custom_metadata(0).custom_metadata) == {b"batch": b"0"}


@codecs
def test_large_buffers_cross_both_ways(codec, tmp_path, rewrite):
    rng = random.Random(2)
    block = pa.record_batch({n: samples.array(TYPES[n], 5000, rng) for n in ("int64", "utf8")})
    table = pa.Table.from_batches([block] * 200).combine_chunks()
    table = table.append_column("row", pa.array(range(len(table))))
    assert load(rewrite(save(tmp_path / "theirs.arrow", table, codec), ".arrow", codec)) == table


@codecs
@pytest.mark.parametrize("form", ["file", "stream"])
def test_the_tool_converts_through_pipes(form, codec, everything, tmp_path, arrowipc):
    theirs = save(tmp_path / "theirs.arrows", everything).read_bytes()
    options = "--format", form, "--codec", codec, "--batch-rows", 50
    ours = arrowipc("convert", "-", "-", *options, input=theirs).stdout
    assert getattr(pa.ipc, f"open_{form}")(ours).read_all().equals(everything)
