"""Seeded sample columns of every Arrow type, and ways to save, load and compare them."""

import itertools
import json
import math
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa

CODECS = ["none", "lz4", "zstd"]
SUFFIXES = [".arrow", ".arrows"]
UNITS = ["s", "ms", "us", "ns"]
TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
WORDS = ["", "a", "twelve bytes", "thirteen byte", 'tab\t"quote"', "żółć", "日本語" * 9, "🏹"]
MEMBERS = [pa.field("n", pa.int32()), pa.field("s", pa.utf8())]
CATEGORY = pa.dictionary(pa.int16(), pa.utf8())

TYPES = {
    "null": pa.null(),
    "bool": pa.bool_(),
    **{f"int{bits}": pa.type_for_alias(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": pa.type_for_alias(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": pa.type_for_alias(f"float{bits}") for bits in (16, 32, 64)},
    "decimal32": pa.decimal32(9, 2),
    "decimal64": pa.decimal64(18, 0),
    "decimal128": pa.decimal128(38, 10),
    "decimal256": pa.decimal256(76, 20),
    "date32": pa.date32(),
    "date64": pa.date64(),
    **{f"time_{unit}": pa.time32(unit) for unit in UNITS[:2]},
    **{f"time_{unit}": pa.time64(unit) for unit in UNITS[2:]},
    **{f"timestamp_{unit}": pa.timestamp(unit) for unit in UNITS},
    "timestamp_zoned": pa.timestamp("us", "Europe/Warsaw"),
    **{f"duration_{unit}": pa.duration(unit) for unit in UNITS},
    "interval": pa.month_day_nano_interval(),
    "utf8": pa.utf8(),
    "large_utf8": pa.large_utf8(),
    "utf8_view": pa.string_view(),
    "binary": pa.binary(),
    "large_binary": pa.large_binary(),
    "binary_view": pa.binary_view(),
    "fixed_binary": pa.binary(5),
    "list": pa.list_(pa.int32()),
    "large_list": pa.large_list(pa.utf8()),
    "list_view": pa.list_view(pa.int16()),
    "large_list_view": pa.large_list_view(pa.utf8()),
    "fixed_list": pa.list_(pa.float32(), 3),
    "map": pa.map_(pa.utf8(), pa.int64()),
    "struct": pa.struct(MEMBERS),
    "sparse_union": pa.sparse_union(MEMBERS, [3, 7]),
    "dense_union": pa.dense_union(MEMBERS, [9, 2]),
    "run_end": pa.run_end_encoded(pa.int32(), pa.utf8()),
    "dictionary": CATEGORY,
    "list_of_dictionary": pa.list_(CATEGORY),
    "nested": pa.list_(pa.struct([("flags", pa.list_(pa.bool_())), ("v", pa.string_view())])),
    "extension": pa.uuid(),
}


def is_text(kind):
    return kind in (pa.utf8(), pa.large_utf8(), pa.string_view())


def flat_value(kind, rng):
    types = pa.types
    if types.is_null(kind):
        return None
    if types.is_boolean(kind):
        return rng.random() < 0.5
    if types.is_integer(kind):
        limits = np.iinfo(kind.to_pandas_dtype())
        return rng.choice([limits.min, limits.max, 1, rng.randint(limits.min, limits.max)])
    if types.is_floating(kind):
        return rng.choice([rng.uniform(-100, 100), rng.randrange(9) / 4, math.inf])
    if types.is_decimal(kind):
        return Decimal(f"{rng.randrange(1 - 10**kind.precision, 10**kind.precision)}e-{kind.scale}")
    if types.is_date(kind):
        return rng.randint(-40_000, 40_000) * (86_400_000 if kind == pa.date64() else 1)
    if types.is_time(kind):
        return rng.randrange(86_400 * TICKS[kind.unit])
    if types.is_timestamp(kind) or types.is_duration(kind):
        return rng.randint(-(2**31) * TICKS[kind.unit], 2**31 * TICKS[kind.unit])
    if types.is_interval(kind):
        return rng.randint(-99, 99), rng.randint(-99, 99), rng.randint(-(10**9), 10**9) * 1000
    if types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    return rng.choice(WORDS) if is_text(kind) else rng.randbytes(rng.randrange(20))


def list_array(kind, length, rng, mask):
    if pa.types.is_fixed_size_list(kind):
        items = array(kind.value_type, length * kind.list_size, rng)
        return pa.FixedSizeListArray.from_arrays(items, type=kind, mask=mask)
    sizes = [0 if null else rng.randrange(4) for null in mask.to_pylist()]
    offsets = [0, *itertools.accumulate(sizes)]
    if pa.types.is_map(kind):
        keys = pa.array([word for size in sizes for word in rng.sample(WORDS, size)], pa.utf8())
        items = array(kind.item_type, offsets[-1], rng)
        return pa.MapArray.from_arrays(offsets, keys, items, mask=mask)
    items = array(kind.value_type, offsets[-1], rng)
    layout = type(pa.nulls(0, kind))
    if pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind):
        starts = [rng.randint(0, len(items) - size) for size in sizes]  # unordered, overlapping
        return layout.from_arrays(starts, sizes, items, mask=mask)
    return layout.from_arrays(offsets, items, mask=mask)


def union_array(kind, length, rng):
    codes = [rng.choice(kind.type_codes) for _ in range(length)]
    children = [array(field.type, length, rng) for field in kind]
    rest = children, [field.name for field in kind], kind.type_codes
    if kind.mode == "sparse":
        return pa.UnionArray.from_sparse(pa.array(codes, pa.int8()), *rest)
    offsets = pa.array([codes[:slot].count(code) for slot, code in enumerate(codes)], pa.int32())
    return pa.UnionArray.from_dense(pa.array(codes, pa.int8()), offsets, *rest)


def array(kind, length, rng):
    """A random array in which a fifth of the slots, at every level, are null."""
    nulls = [rng.random() < 0.2 for _ in range(length)]
    mask = pa.array(nulls, pa.bool_())
    if isinstance(kind, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(kind, array(kind.storage_type, length, rng))
    if pa.types.is_dictionary(kind):
        indices = [None if null else rng.randrange(len(WORDS)) for null in nulls]
        return pa.DictionaryArray.from_arrays(pa.array(indices, kind.index_type), WORDS)
    if pa.types.is_run_end_encoded(kind):
        ends = [end for end in range(1, length + 1) if end == length or rng.random() < 0.3]
        values = array(kind.value_type, len(ends), rng)
        return pa.RunEndEncodedArray.from_arrays(pa.array(ends, kind.run_end_type), values)
    if pa.types.is_union(kind):
        return union_array(kind, length, rng)
    if pa.types.is_struct(kind):
        children = [array(field.type, length, rng) for field in kind]
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=mask)
    if kind.num_fields:
        return list_array(kind, length, rng, mask)
    return pa.array([None if null else flat_value(kind, rng) for null in nulls], kind)


def table(names, lengths=(70, 0, 1, 300)):
    """A column of each named type, in batches of these lengths."""
    rng = random.Random(1)
    return pa.Table.from_batches(
        pa.record_batch({name: array(TYPES[name], length, rng) for name in names})
        for length in lengths
    )


def save(path, batches, codec="none", **options):
    """Writes a table or batches with pyarrow: a stream if the name ends .arrows, else a file."""
    if isinstance(batches, pa.Table):
        batches = list(batches.to_reader())
    new = pa.ipc.new_stream if path.suffix == ".arrows" else pa.ipc.new_file
    options = pa.ipc.IpcWriteOptions(compression=None if codec == "none" else codec, **options)
    with new(path, batches[0].schema, options=options) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return path


def open_ipc(path):
    return (pa.ipc.open_stream if path.suffix == ".arrows" else pa.ipc.open_file)(path)


def load(path):
    loaded = open_ipc(path).read_all()
    loaded.validate(full=True)
    return loaded


def temporal_text(scalar):
    kind = scalar.type
    if pa.types.is_date(kind):
        return scalar.as_py().isoformat()
    text = str(np.datetime64(scalar.value, kind.unit))
    return text.split("T")[1] if pa.types.is_time(kind) else text + ("Z" if kind.tz else "")


def as_json(scalar):
    """What `arrowipc cat --format jsonl` must print for a value, once it is parsed."""
    kind, types = scalar.type, pa.types
    if not scalar.is_valid:
        return None
    is_wrapper = types.is_dictionary(kind) or types.is_run_end_encoded(kind) or types.is_union(kind)
    if is_wrapper or isinstance(kind, pa.BaseExtensionType):
        return as_json(scalar.value)
    if types.is_struct(kind):
        return {name: as_json(member) for name, member in scalar.items()}
    if types.is_map(kind):
        return [[as_json(entry[0]), as_json(entry[1])] for entry in scalar.values]
    if kind.num_fields:
        return [as_json(item) for item in scalar.values]
    if types.is_duration(kind):
        return scalar.value
    if types.is_interval(kind):
        return dict(zip(["months", "days", "nanoseconds"], scalar.as_py(), strict=True))
    if types.is_temporal(kind):
        return temporal_text(scalar)
    value = scalar.as_py()
    if types.is_decimal(kind):
        return f"{value:f}"
    if types.is_floating(kind) and not math.isfinite(value):
        return json.dumps(float(value))
    if types.is_floating(kind) and kind.bit_width < 64:
        return float(str(np.float32(value)))
    return value.hex() if isinstance(value, bytes) else value


def rows(table):
    columns = {name: [as_json(value) for value in table[name]] for name in table.column_names}
    return [{name: columns[name][row] for name in columns} for row in range(len(table))]
