# rattler-build build --recipe conda/recipe.yaml --channel conda-forge
package:
  name: intibah
  version: 0.1.0

source:
  path: ..

build:
  script:
    - cmake -S . -B build-conda -G Ninja -DINTIBAH_TESTS=OFF -DCMAKE_INSTALL_PREFIX=$PREFIX -DCMAKE_PREFIX_PATH=$PREFIX -DMPI_HOME=$PREFIX
    - cmake --build build-conda --parallel $CPU_COUNT --target install

requirements:
  build:
    - gxx_linux-64 15.*
    - sysroot_linux-64 2.28.*  # The oldest glibc that it runs on, which this declares.
    - cmake 4.*
    - ninja
  host:
    - libtorch ==2.14.1 cpu*
    - libsentencepiece 0.2.1.*
    - libabseil
    - libprotobuf
    - cli11 2.*
    - tomlplusplus 3.*
    - nlohmann_json 3.*
    - icu 78.*
    - libarrow 25.*
    - libparquet 25.*
    - re2
    - zlib 1.*
    - bzip2 1.*
    - liblzma-devel 5.*
    - zstd 1.*
    - libhwy 1.4.*
    - openmpi 5.*
  run:
    - ${{ pin_compatible("libsentencepiece", upper_bound="x.x.x") }}

tests:
  - script:
      - intibah demo --minutes 0.1

about:
  summary: A small GPT trainer for Arabic, with hand-written attention
  license: MIT
  license_file: LICENSE
