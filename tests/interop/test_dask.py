"""The Dask recipe of docs/interoperability.md gives the totals that one process finds."""

import sys

import pyarrow as pa
import pyarrow.compute
from conftest import ROOT
from samples import load


def test_two_workers_agree_with_one_process(build_program, run, tmp_path):
    program = build_program("docs/examples/shards.c")
    output = run(sys.executable, ROOT / "docs/examples/dask_totals.py", program, tmp_path).stdout
    table = pa.concat_tables(map(load, tmp_path.glob("*.arrow")))
    assert len(table) == 600_000
    assert output == b"%d %d\n" % (len(table), pa.compute.sum(table["cents"]).as_py())
