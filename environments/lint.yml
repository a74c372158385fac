# Formatters and linters, and the compiler for sanitizers and fuzzers.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22
  - clang-22
  - clangxx=22
  - compiler-rt=22
  - shellcheck
  - nodejs=22
