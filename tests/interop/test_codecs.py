"""The property test of codecs.c, against the liblz4 and libzstd of this environment."""

import sys


def test_each_side_decodes_the_others_frames(build_program, run):
    libraries = f"{sys.prefix}/lib"
    flags = f"-I{sys.prefix}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}"
    program = build_program("tests/interop/codecs.c", "-O2", *flags, "-llz4", "-lzstd")
    assert run(program).stdout.endswith(b" passed, 0 failed\n")
