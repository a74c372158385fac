find_package(GTest REQUIRED)

# One program a folder: build/tests/NAME_tests.
add_custom_target(tests)
function(add_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${name}_tests ${name} GTest::gmock_main)
  target_compile_options(${name}_tests PRIVATE -O0)
  add_dependencies(tests ${name}_tests)
endfunction()

add_tests(base)
if(INTIBAH_TEXT)
  add_tests(tokenizer)
  add_tests(data)
  add_tests(inspect)
endif()
