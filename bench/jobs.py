"""Every job of the benchmark: what it runs on, what it is timed beside, and its targets."""

from dataclasses import dataclass, field, replace

# An input is a group of tables, one table as "group/name", or "=case" for one the job makes.
# Jobs that take the group "reference" take any table, so they run on a user's folder too.
EVERY = ("reference", "other", "small")
FULL_SIZE = ("reference", "other")
LARGE = ("reference/flights", "reference/telemetry", "reference/wide")
CODECS = {"lz4": "LZ4", "zstd": "Zstd"}


@dataclass(frozen=True)
class Job:
    """Speeds are multiples of the peer's, and sizes fractions of the peer's. Zero is no target."""

    name: str
    title: str
    peer: str
    inputs: tuple[str, ...] = EVERY
    mean: float = 0  # geometric, over a group
    least: float = 0  # on any input
    least_on: dict[str, float] = field(default_factory=dict)
    mean_size: float = 0
    most_size: float = 0
    most_over_copy: float = 0  # time over a bare copy's, on the large tables
    copy_suffices: bool = False  # within 15% of a bare copy meets `least` too
    most_extra_ns: float = 0  # for each value
    eased: bool = False  # off the reference tables: 4/5 of `mean`, and no slower than the peer

    def for_group(self, group: str) -> "Job":
        if group == "reference":
            return self
        job = replace(self, least_on={}, most_over_copy=0, mean_size=0)
        return replace(job, mean=0.8 * job.mean, least=min(job.least, 1)) if job.eased else job


def cases(*names: str) -> tuple[str, ...]:
    return tuple(f"={name}" for name in names)


def compressed(name: str, title: str, mean: float, least: float, mean_size: float = 0) -> Job:
    peer = "Arrow C++, default level" if mean_size else VALIDATING
    job = Job(name, title, peer, mean=mean, least=least, eased=True)
    return replace(job, mean_size=mean_size, most_size=1.05) if mean_size else job


def interface(name: str, title: str, peer: str, least: float = 2, *inputs: str) -> Job:
    return Job(name, title, peer, inputs or EVERY, least=least, copy_suffices=True)


VALIDATING = "Arrow C++, `ValidateFull`"
OPEN_LEAST = {"idname": 10.0, "flights": 12.0, "tiny": 20.0}
TABLES = [
    Job("open", "Open, `trusted`", "Arrow C++", mean=10, least=5, least_on=OPEN_LEAST),
    Job("read", "Read, validated", VALIDATING, mean=10, least=5),
    Job(
        "write",
        "Write, `trusted`",
        "Arrow C++, `FixedSizeBufferWriter`",
        mean=1.5,
        least=0.9,
        least_on={"tiny": 7},
        most_over_copy=1.10,
    ),
    compressed("lz4-read", "Read Arrow's LZ4", 2.5, 1.5),
    compressed("zstd-read", "Read Arrow's Zstd", 2, 1.2),
    compressed("zstd-own", "Read own Zstd", 3, 1.2),
    compressed("lz4-write", "Write LZ4", 2.5, 1.3, mean_size=1.0),
    compressed("zstd-write", "Write Zstd", 2.5, 1.2, mean_size=0.9),
]

COMPRESSION = [
    Job("lz4-decode", "LZ4 decoder alone", "liblz4", FULL_SIZE, mean=1.3, eased=True),
    Job("zstd-decode", "Zstd decoder alone", "libzstd", FULL_SIZE, mean=1.25, eased=True),
    Job("lz4-encode", "LZ4 encoder alone", "liblz4", FULL_SIZE),
    Job("zstd-encode", "Zstd encoder alone", "libzstd, level 1", FULL_SIZE),
    Job("zstd-compact", "Write Zstd, compact", "Arrow C++, level 3", ("reference",), most_size=1),
    Job("lz4-own", "Read own LZ4", VALIDATING, FULL_SIZE),
    Job("lz4-trusted", "Read Arrow's LZ4, `trusted`", "Arrow C++, not validating", FULL_SIZE),
    Job("zstd-trusted", "Read Arrow's Zstd, `trusted`", "Arrow C++, not validating", FULL_SIZE),
    Job("lz4-by-arrow", "Arrow C++ reads our LZ4", "reading its own", FULL_SIZE),
    Job("zstd-by-arrow", "Arrow C++ reads our Zstd", "reading its own", FULL_SIZE, least=0.7),
]

RIVALS = [("", "one thread", 1.6), ("-arrow", "Arrow C++, two threads", 1)]
THREADS = [
    Job(f"threads-{codec}-{verb}{rival}", f"{verb.title()} {label}", peer, LARGE, least=least)
    for rival, peer, least in RIVALS
    for codec, label in CODECS.items()
    for verb in ("read", "write")
]

MAPPED = "Arrow C++, mapped"
GROWING = "Arrow C++, `BufferOutputStream`"
SOURCES_AND_SINKS = [
    interface("path-read", "Read a path", "Arrow C++"),
    interface("map-read", "Read a mapped path", MAPPED),
    interface("path-column", "1 column of 1,000", "Arrow C++", 2, "reference/wide"),
    interface("map-column", "1 column of 1,000, mapped", MAPPED, 2, "reference/wide"),
    interface("path-batch", "1 batch of 100,000", "Arrow C++", 2, "=100000"),
    interface("map-batch", "1 batch of 100,000, mapped", MAPPED, 2, "=100000"),
    interface("stdio", "Read a `FILE *`", "Arrow C++ on `fread`"),
    interface("callback", "Read a callback", "Arrow C++ on that callback"),
    interface("push-64", "Push 64 B fragments", "`StreamDecoder`"),
    interface("push-64k", "Push 64 KB fragments", "`StreamDecoder`"),
    replace(interface("path-write", "Write a path", "Arrow C++", 1), most_over_copy=1.15),
    interface("grow", "Write growing memory", GROWING, 1),
    interface("grow-reused", "Write growing memory again", GROWING),
    interface("c-export", "Export a C stream, `trusted`", "Arrow C++"),
    interface("c-import", "Import a C stream", "Arrow C++"),
    Job("flight-read", "Read Flight frames", "Arrow C++ reading a stream"),
    Job("flight-write", "Write Flight frames", "Arrow C++ writing a stream"),
]

GETTER_CASES = cases("float64", "float64-nulls", "int64", "int64-nulls", "int16", "utf8-nulls")
STRUCT_CASES = cases("point-1", "point-500000", "event-1", "event-500000")
BUILDER_CASES = cases("int64", "float64-nulls", "utf8", "views", "lists")
TENSOR_CASES = cases("dense-8", "dense-2000", "csr-8", "csr-2000")
BY_HAND = "a hand-written loop"
VALUES = [
    Job("getters", "Getters in a loop", "a loop over the buffer", GETTER_CASES, most_extra_ns=2),
    interface("validate", "Validate one layout", VALIDATING, 3, "layouts"),
    interface("big-endian", "Read big-endian", VALIDATING, 3, "reference/*", "small"),
    interface("deltas-read", "Read dictionary deltas", VALIDATING, 2, *cases("3", "300")),
    interface("deltas-write", "Write dictionary deltas", "Arrow C++", 2, *cases("3", "300")),
    Job("structs-write", "Write structs", BY_HAND, STRUCT_CASES, least=1 / 1.5),
    Job("structs-read", "Read structs", BY_HAND, STRUCT_CASES, least=1 / 1.5),
    Job("builders", "Build 65,536 rows", "Arrow C++", BUILDER_CASES, least=1),
    Job("dictionary-build", "Build a dictionary", "Arrow C++", cases("100", "50000"), least=2),
    Job("tensor-read", "Open a tensor", "Arrow C++", TENSOR_CASES),
    Job("tensor-write", "Write a tensor", "Arrow C++", TENSOR_CASES),
    Job("large-body", "Open a 32 MB body", "one of 512 B", cases("tensor", "flight"), least=0.8),
]

TOOL = [
    Job("cat-jsonl", "`cat --format jsonl`", "Polars, one thread", FULL_SIZE, mean=2, least=1),
    Job("cat-csv", "`cat --format csv`", "Polars, one thread", FULL_SIZE, mean=2, least=1),
    *(
        Job(f"convert-{codec}", f"`convert --codec {codec}`", "pyarrow", FULL_SIZE, least=2)
        for codec in ("none", *CODECS)
    ),
]

# Ten times the input may take up to fifteen times as long: it no longer fits the same caches.
DIMENSIONS = cases("rows", "batches", "columns", "deltas")
SCALING = [
    Job(name, f"Tenfold input, {label}", "a tenth of it", DIMENSIONS, least=1 / 15)
    for name, label in [("scale", "plain"), ("scale-lz4", "LZ4"), ("scale-zstd", "Zstd")]
]

SECTIONS = {
    "tables": TABLES,
    "compression": COMPRESSION,
    "threads": THREADS,
    "io": SOURCES_AND_SINKS,
    "values": VALUES,
    "tool": TOOL,
    "scaling": SCALING,
}
