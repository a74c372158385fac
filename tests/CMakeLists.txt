find_package(GTest REQUIRED)
configure_file(.clang-tidy .clang-tidy COPYONLY)  # The linter looks for it beside the groups of sources.

# One program a folder: build/tests/NAME_tests.
add_custom_target(tests)
function(add_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT INTIBAH_TEXT)  # These need the tokenizer or the token files.
    list(FILTER sources EXCLUDE REGEX "/(gguf|schedule|counting)_test.cpp$")
  endif()
  add_executable(${name}_tests EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${name}_tests ${ARGN} GTest::gmock_main)
  target_compile_options(${name}_tests PRIVATE -O0)
  target_compile_definitions(${name}_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_dependencies(tests ${name}_tests)
  foreach(half 0 1)  # So that two cores can share the slowest program.
    add_test(NAME ${name}-${half} COMMAND ${name}_tests --gtest_brief=1)
    set_tests_properties(${name}-${half} PROPERTIES TIMEOUT 900
      ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=${half};OMP_WAIT_POLICY=passive")
  endforeach()
endfunction()

add_tests(base base)
add_tests(kernels kernels)
add_tests(model model)
add_tests(train train)
if(INTIBAH_TEXT)
  add_tests(tokenizer tokenizer sentencepiece_train)
  add_tests(data data)
  add_tests(inspect inspect)
  add_tests(experiment experiment)
  # These run the program itself.
  add_tests(cli base)
  add_dependencies(cli_tests intibah example)
  target_compile_definitions(cli_tests PRIVATE PROGRAM="$<TARGET_FILE:intibah>"
    EXAMPLE="$<TARGET_FILE:example>" MPIRUN="${MPIEXEC_EXECUTABLE}")
endif()

add_executable(fuzz_files EXCLUDE_FROM_ALL
  fuzz/files.cpp ../model/safetensors.cpp ../data/tokens.cpp ../base/files.cpp ../base/stored.cpp
  ../base/terminal.cpp)
target_link_libraries(fuzz_files nlohmann_json::nlohmann_json -fsanitize=fuzzer)
if(INTIBAH_SANITIZE)
  target_compile_options(fuzz_files PRIVATE -fsanitize=fuzzer)
endif()
