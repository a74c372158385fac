# The compiler for `./run check mac`.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - zig=0.15
