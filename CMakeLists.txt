cmake_minimum_required(VERSION 3.25)
project(intibah VERSION 0.1.0 LANGUAGES C CXX)

option(INTIBAH_TEXT "Build the tokenizer, readers, pages and program, not only model and train" ON)
option(INTIBAH_MPI "Train across processes with MPI" ON)
option(INTIBAH_TESTS "Offer the targets `tests` and `measure`" ON)
option(INTIBAH_SANITIZE "Build with sanitizers, and offer the fuzzer. Needs clang" OFF)
option(INTIBAH_WARNINGS_AS_ERRORS "Fail on a warning" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD ON)  # Parsing the libraries' headers is most of the work, so do it seldom.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${INTIBAH_WARNINGS_AS_ERRORS})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# The loops that need -O3 are the kernels, which ask for it. The rest builds faster without.
set(CMAKE_CXX_FLAGS_RELEASE -O1)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
include_directories(${PROJECT_SOURCE_DIR})
if(INTIBAH_SANITIZE)
  add_compile_options(-g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(NDEBUG_SANITIZER)  # Abseil's tables must be laid out as in its library.
endif()

# A folder is a target, linked to the folders that it may include and to its outside libraries.
function(add_folder name folders)
  list(TRANSFORM folders APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${folders})
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  if(NOT INTIBAH_TEXT)  # These need the tokenizer or the token files.
    list(FILTER sources EXCLUDE REGEX "/(model|gguf|loop|plan|counting).cpp$")
  endif()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

find_package(nlohmann_json REQUIRED)
add_folder(base base nlohmann_json::nlohmann_json)
file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  configs/*.toml data/stories/*.txt data/pairs/*.tsv data/grammars/*/* inspect/pages/*
  experiment/*.md)
add_custom_command(OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${embedded}" -DOUTPUT=${PROJECT_BINARY_DIR}/embedded.cpp
    -P cmake/embed.cmake
  DEPENDS ${embedded} cmake/embed.cmake WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
target_sources(base PRIVATE ${PROJECT_BINARY_DIR}/embedded.cpp)
set_source_files_properties(${PROJECT_BINARY_DIR}/embedded.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

find_package(hwy REQUIRED)
add_folder(kernels model/fast/kernels hwy::hwy)
set_target_properties(kernels PROPERTIES UNITY_BUILD OFF)  # Each source includes itself.
target_compile_options(kernels PRIVATE -O3 -fno-math-errno)
set(x86 "HWY_AVX3_SPR|HWY_AVX3_ZEN4|HWY_AVX3_DL|HWY_AVX3|HWY_AVX2|HWY_SSE2")
set(arm "HWY_NEON_BF16|HWY_NEON|HWY_NEON_WITHOUT_AES")
target_compile_definitions(kernels PUBLIC "HWY_DISABLED_TARGETS=~(${x86}|${arm}|HWY_EMU128)")

# Found by hand, because find_package(Torch) asks a CUDA build for nvcc, which nothing here needs.
find_path(TORCH_INCLUDE torch/library.h REQUIRED)
find_library(TORCH torch REQUIRED)
find_library(TORCH_CPU torch_cpu REQUIRED)
find_library(TORCH_C10 c10 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
# No symbol of libtorch itself is used, but loading it is what brings in CUDA.
add_folder(model "model;model/fast" base kernels OpenMP::OpenMP_CXX ${TORCH_CPU} ${TORCH_C10}
  "$<IF:$<PLATFORM_ID:Linux>,-Wl$<COMMA>--push-state$<COMMA>--no-as-needed$<COMMA>${TORCH}$<COMMA>--pop-state,${TORCH}>")
target_include_directories(model SYSTEM PUBLIC
  ${TORCH_INCLUDE} ${TORCH_INCLUDE}/torch/csrc/api/include)
target_precompile_headers(model PRIVATE model/tensor.h <nlohmann/json.hpp> <format>)

add_folder(train train model)
if(INTIBAH_MPI)
  find_package(MPI REQUIRED COMPONENTS C)
  target_link_libraries(train PRIVATE ${MPI_C_LIBRARIES})
  set_source_files_properties(train/ranks.cpp PROPERTIES COMPILE_DEFINITIONS INTIBAH_MPI
    INCLUDE_DIRECTORIES "${MPI_C_INCLUDE_DIRS}")
endif()

if(INTIBAH_TEXT)
  find_package(ICU REQUIRED COMPONENTS uc)
  find_package(absl REQUIRED)
  find_package(Protobuf CONFIG REQUIRED)
  find_package(sentencepiece REQUIRED)
  find_package(Parquet REQUIRED)
  add_folder(tokenizer tokenizer base ICU::uc sentencepiece protobuf::libprotobuf-lite
    absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::strings)
  foreach(package re2 ZLIB BZip2 LibLZMA zstd)
    find_package(${package} REQUIRED)
  endforeach()
  add_folder(data "data;data/read" tokenizer Arrow::arrow_shared Parquet::parquet_shared re2::re2 ZLIB::ZLIB
    BZip2::BZip2 LibLZMA::LibLZMA zstd::libzstd_shared)
  target_compile_options(tokenizer PRIVATE -O2)
  target_compile_options(data PRIVATE -O2)
  target_link_libraries(model PUBLIC tokenizer)
  target_link_libraries(train PUBLIC data)
  add_folder(inspect inspect data model)
  find_package(CLI11 REQUIRED)
  find_package(tomlplusplus REQUIRED)
  add_folder(experiment experiment inspect train tomlplusplus::tomlplusplus)
  add_folder(cli cli experiment CLI11::CLI11)

  add_executable(intibah cli/main.cpp)
  target_link_libraries(intibah cli)
  target_compile_options(intibah PRIVATE -O0)
  target_compile_definitions(intibah PRIVATE INTIBAH_VERSION="${PROJECT_VERSION}")
  install(TARGETS intibah)

  add_executable(example EXCLUDE_FROM_ALL examples/train.cpp)
  target_link_libraries(example train)
endif()

if(INTIBAH_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_executable(measure EXCLUDE_FROM_ALL bench/measure.cpp)
  target_link_libraries(measure model)
endif()

foreach(target train inspect experiment cli measure example)
  if(TARGET ${target} AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM model)
  endif()
endforeach()
