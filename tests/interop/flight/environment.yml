# For `make interop-flight`. Arrow's Flight library and grpcio must share one build of gRPC.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pyarrow=23.0.1
  - libarrow-flight
  - grpcio
  - pandas
  - pytest
