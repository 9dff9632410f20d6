"""Fixtures that build and run this project's C code for the tests in this folder."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def compile_c(*arguments):
    compiler = shlex.split(os.environ.get("CC", "cc"))
    flags = shlex.split(os.environ.get("INTEROP_CFLAGS", ""))
    subprocess.run([*compiler, "-O1", *flags, f"-I{ROOT}", "-pthread", *arguments], check=True)


@pytest.fixture(scope="session")
def run():
    """run(program, *arguments, input=b"", status=0, cwd=None) gives the CompletedProcess."""

    def run(*command, input=b"", status=0, cwd=None):
        done = subprocess.run(list(map(str, command)), input=input, cwd=cwd, capture_output=True)
        assert done.returncode == status, (done.stdout[-2000:], done.stderr[-2000:])
        return done

    return run


@pytest.fixture(scope="session")
def arrowipc(run):
    """arrowipc("cat", path) runs the tool, as `run` does."""
    tool = os.environ.get("ARROWIPC", ROOT / "build" / "arrowipc")
    return lambda *arguments, **options: run(tool, *arguments, **options)


@pytest.fixture(scope="session")
def build_program(tmp_path_factory):
    """build_program("docs/examples/mean.c", *flags) gives the path of the program.

    The source is relative to the repository and defines ARROW_IPC_IMPLEMENTATION itself.
    It is compiled once for each set of flags.
    """
    built = {}

    def build(source, *flags):
        if (source, flags) not in built:
            output = tmp_path_factory.mktemp("bin") / Path(source).stem
            compile_c(ROOT / source, "-o", output, *flags, "-lm")
            built[source, flags] = output
        return built[source, flags]

    return build


@pytest.fixture(scope="session")
def build_library(build_program):
    """build_library(source, *flags) gives the path of a shared library, for ctypes.CDLL."""
    return lambda source, *flags: build_program(source, "-shared", "-fPIC", *flags)


@pytest.fixture(scope="session")
def read_rows(arrowipc):
    """read_rows(path) gives the rows that the header finds in a file, as parsed JSON."""

    def read(path):
        return list(map(json.loads, arrowipc("cat", "--format", "jsonl", path).stdout.splitlines()))

    return read


@pytest.fixture
def rewrite(run, build_program, tmp_path):
    """rewrite(path, suffix, *options) gives the header's copy of a file; see rewrite.c."""

    def rewrite(source, suffix, *options):
        output = tmp_path / f"ours{suffix}"
        run(build_program("tests/interop/rewrite.c"), source, output, *options)
        return output

    return rewrite
