# Outside programs that the tests and benchmarks compare with.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - llama.cpp=9222=cpu*
  - sentencepiece-spm
