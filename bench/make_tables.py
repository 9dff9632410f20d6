"""Write the benchmark's tables as uncompressed Arrow streams, one folder to a group.

usage: make_tables.py VEGA_DATA_DIR OUT_DIR

VEGA_DATA_DIR is data/ of the npm package vega-datasets 3.3.1, which credits each source in its
datapackage.json.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

LARGE_BATCH = 65_536
Group = Iterator[tuple[str, pa.Table, int]]  # name, table, rows to a batch


def retyped(table: pa.Table, old: pa.DataType, new: pa.DataType) -> pa.Table:
    fields = [field.with_type(new) if field.type == old else field for field in table.schema]
    return table.cast(pa.schema(fields))


def load_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def flights(vega: Path) -> pa.Table:
    """US Bureau of Transportation Statistics."""
    table = pyarrow.parquet.read_table(vega / "flights-3m.parquet")[:1_000_000]
    return retyped(table, pa.large_string(), pa.string())


def telemetry() -> pa.Table:
    """A synthetic game log with a row for each entity in each frame."""
    frames, entities = shape = 4096, 128
    rows = frames * entities
    random = np.random.default_rng(1)
    clock = 1_700_000_000_000_000 + random.integers(16_000, 17_400, frames).cumsum()
    states = random.choice(5, rows, p=[0.5, 0.3, 0.1, 0.07, 0.03]).astype(np.int8)
    columns = {
        "time": pa.array(clock.repeat(entities), pa.timestamp("us", "UTC")),
        "frame": np.arange(frames, dtype=np.uint32).repeat(entities),
        "entity": np.arange(rows, dtype=np.int32) % entities,
    }
    for axis in "xyz":
        moves = random.normal(0, 0.2, shape) * (random.random(shape) < 0.6)
        places = random.uniform(-500, 500, entities) + moves.cumsum(axis=0)
        columns[axis] = places.astype(np.float32).ravel()
    health = random.integers(0, 101, rows, dtype=np.int16)
    columns["health"] = pa.array(health, mask=random.random(rows) < 0.1)
    columns["state"] = pa.DictionaryArray.from_arrays(
        states, ["idle", "walk", "run", "jump", "dead"]
    )
    columns["visible"] = random.random(rows) < 0.8
    return pa.table(columns)


def reference(vega: Path) -> Group:
    ids = range(100_000)
    yield "idname", pa.table({"id": ids, "name": [f"name-{i:011d}" for i in ids]}), len(ids)
    trips = flights(vega)
    yield "flights", trips, LARGE_BATCH
    yield "tiny", trips[:64_000], 32
    yield "birdstrikes", pyarrow.csv.read_csv(vega / "birdstrikes.csv"), LARGE_BATCH  # US FAA
    yield "telemetry", telemetry(), LARGE_BATCH
    random = np.random.default_rng(2)
    channels = {f"channel_{i}": random.normal(i, 3, 2048).round(2) for i in range(1000)}
    yield "wide", pa.table(channels), 512


def movies(vega: Path) -> pa.Table:
    """Strings as views, as Polars saves them. A few titles are numbers in the source."""
    rows = load_json(vega / "movies.json")
    titled = [row | {"Title": row["Title"] and str(row["Title"])} for row in rows]
    return retyped(pa.Table.from_pylist(titled), pa.string(), pa.string_view())


def prices(vega: Path) -> pa.Table:
    """Daily S&P 500 prices from Yahoo Finance, as decimals."""
    types = dict.fromkeys(["open", "high", "low", "close", "adjclose"], pa.decimal128(18, 6))
    options = pyarrow.csv.ConvertOptions(column_types=types)
    return pyarrow.csv.read_csv(vega / "sp500-2000.csv", convert_options=options)


def other(vega: Path) -> Group:
    quakes = load_json(vega / "earthquakes.json")["features"]  # US Geological Survey; nested
    yield "earthquakes", pa.Table.from_pylist(quakes), LARGE_BATCH
    yield "movies", movies(vega), LARGE_BATCH
    matches = pa.Table.from_pylist(load_json(vega / "football.json"))  # openfootball; non-ASCII
    yield "football", matches, LARGE_BATCH
    places = pyarrow.csv.read_csv(vega / "zipcodes.csv")  # GeoNames; strings as pandas saves them
    yield "zipcodes", retyped(places, pa.string(), pa.large_string()), LARGE_BATCH
    arcs = load_json(vega / "us-10m.json")["arcs"]  # US Census Bureau; lists of points
    yield "us-10m", pa.table({"arc": pa.array(arcs, pa.list_(pa.list_(pa.int32(), 2)))}), 4096
    yield "gapminder", pa.Table.from_pylist(load_json(vega / "gapminder.json")), 64  # Gapminder
    yield "sp500-2000", prices(vega), LARGE_BATCH
    yield "airports", pyarrow.csv.read_csv(vega / "airports.csv"), 256  # Data.gov


def small(vega: Path) -> Group:
    trips = flights(vega)
    yield "one-row", trips[:1], 1
    yield "one-kb", trips[:10], 10


def layouts(_: Path) -> Group:
    """Synthetic columns that each take one path through validation."""
    rows = 200_000
    random = np.random.default_rng(3)
    words = np.array(
        ["Zürich", "Москва", "東京都", "São Paulo", "Αθήνα", "서울", "Kraków", "🚲 12"]
    )
    text = pa.array([" ".join(words[random.integers(0, 8, 1 + i % 4)]) for i in range(rows)])
    numbers = pa.array(random.integers(0, 1000, rows))
    offsets = np.append(0, random.integers(0, 8, rows).cumsum()).astype(np.int32)
    variants = random.integers(0, 2, rows, dtype=np.int8)
    places = np.where(variants, variants.cumsum(), (1 - variants).cumsum()) - 1
    columns = {
        "non-ascii": text,
        "views": text.cast(pa.string_view()),
        "lists": pa.ListArray.from_arrays(offsets, random.random(offsets[-1])),
        "unions": pa.UnionArray.from_dense(
            pa.array(variants), pa.array(places, pa.int32()), [numbers, pa.array(places / 2)]
        ),
        "dictionaries": pc.dictionary_encode(text),
    }
    for name, column in columns.items():
        yield name, pa.table({name: column}), rows


def main() -> None:
    vega, out = map(Path, sys.argv[1:])
    for group in reference, other, small, layouts:
        folder = out / group.__name__
        folder.mkdir(parents=True, exist_ok=True)
        for name, table, batch_rows in group(vega):
            with pa.ipc.new_stream(folder / f"{name}.arrows", table.schema) as writer:
                writer.write_table(table.combine_chunks(), max_chunksize=batch_rows)


if __name__ == "__main__":
    main()
