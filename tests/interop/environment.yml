# The peers and tools that `make interop`, `make bench` and `make lint` use.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pyarrow=25
  - numpy
  - pandas
  - polars
  - python-duckdb
  - dask-core
  - distributed
  - lz4-c
  - zstd
  - pytest
  - ruff
  - mypy
