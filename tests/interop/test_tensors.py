"""Tensors to and from Arrow C++, and dense ones to and from pyarrow."""

import os
import shlex
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

LAYOUTS = ["dense", "coo", "csr", "csc", "csf"]  # in the order of the seeds of random_tensor.h
COUNT = 2200


@pytest.fixture(scope="module")
def ours(build_program):
    return build_program("tests/interop/tensors.c")


@pytest.fixture(scope="module")
def peer(run, tmp_path_factory):
    program = tmp_path_factory.mktemp("bin") / "tensors_peer"
    source = Path(__file__).with_name("tensors_peer.cpp")
    flags = [f"-I{sys.prefix}/include", f"-L{sys.prefix}/lib", f"-Wl,-rpath,{sys.prefix}/lib"]
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    run(*compiler, "-std=c++23", source, "-o", program, *flags, "-larrow")
    return program


@pytest.fixture(scope="module")
def folder(run, ours, tmp_path_factory):
    made = tmp_path_factory.mktemp("tensors")
    run(ours, "make", COUNT, cwd=made)
    return made


@pytest.mark.parametrize("layout", LAYOUTS)
def test_arrow_reads_ours_and_we_read_its_copy(run, ours, peer, folder, layout):
    seeds = range(LAYOUTS.index(layout), COUNT, len(LAYOUTS))
    cells = [(folder / f"{seed}.cells").read_bytes() for seed in seeds]
    run(peer, *seeds, cwd=folder)
    assert [(folder / f"{seed}.seen").read_bytes() for seed in seeds] == cells
    copies = [f"{seed}.again" for seed in seeds]
    assert run(ours, "cells", *copies, cwd=folder).stdout == b"".join(cells)


def test_pyarrow_reads_several_in_a_row_with_their_names(folder):
    seeds = range(0, 300, len(LAYOUTS))
    source = pa.BufferReader(b"".join((folder / f"{seed}.tensor").read_bytes() for seed in seeds))
    tensors = [pa.ipc.read_tensor(source) for _ in seeds]
    for seed, tensor in zip(seeds, tensors, strict=True):
        assert tensor.to_numpy().tobytes() == (folder / f"{seed}.cells").read_bytes()
    assert ["row", "größe", "", "t"] in [tensor.dim_names for tensor in tensors]


def test_we_read_pyarrow_in_a_row_with_unpadded_bodies(run, ours, tmp_path):
    arrays = []
    for kind in ["i1", "f8", "u1", "i2", "u8", "f2", "i4", "u2", "f4", "i8", "u4"]:
        cube = np.arange(105).astype(kind).reshape(3, 5, 7)
        arrays += [
            cube,
            cube.T,
            cube[:, ::2, 1:],
            cube.transpose(1, 0, 2),
            cube[:0],
            cube[1, 1, 1, ...],
        ]
    with pa.OSFile(str(tmp_path / "all.tensor"), "wb") as sink:
        for array in arrays:
            pa.ipc.write_tensor(pa.Tensor.from_numpy(array), sink)
    expected = b"".join(array.tobytes() for array in arrays)
    assert run(ours, "cells", tmp_path / "all.tensor").stdout == expected
