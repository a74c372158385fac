find_package(GTest REQUIRED)

# One program a folder: build/tests/NAME_tests.
add_custom_target(tests)
function(add_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${name}_tests ${ARGN} GTest::gmock_main)
  target_compile_options(${name}_tests PRIVATE -O0)
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ${INTIBAH_QUICK_BUILD})
  add_dependencies(tests ${name}_tests)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
endfunction()

add_tests(base base)
add_tests(kernels kernels)
add_tests(model model)
add_tests(train train)
if(INTIBAH_TEXT)
  add_tests(tokenizer tokenizer)
  add_tests(data data)
  add_tests(inspect inspect)
  # These run the program itself.
  add_tests(cli base)
  add_dependencies(cli_tests intibah)
  target_compile_definitions(cli_tests PRIVATE PROGRAM="$<TARGET_FILE:intibah>"
    SOURCE_DIR="${PROJECT_SOURCE_DIR}" MPIRUN="${MPIEXEC_EXECUTABLE}")
endif()

add_executable(fuzz_files EXCLUDE_FROM_ALL
  fuzz/files.cpp ../model/safetensors.cpp ../base/token_file.cpp ../base/files.cpp)
target_link_libraries(fuzz_files nlohmann_json::nlohmann_json -fsanitize=fuzzer)
if(INTIBAH_SANITIZE)
  target_compile_options(fuzz_files PRIVATE -fsanitize=fuzzer)
endif()
