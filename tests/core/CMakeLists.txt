find_package(GTest)
if(NOT GTest_FOUND)
  message(FATAL_ERROR "The tests need GoogleTest: sudo apt-get install libgtest-dev")
endif()

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(core_tests ${test_sources})
target_link_libraries(core_tests PRIVATE feedline_core GTest::gtest_main)
add_test(NAME core COMMAND core_tests)

add_executable(fuzz_image EXCLUDE_FROM_ALL fuzz_image.cpp)
target_link_libraries(fuzz_image PRIVATE feedline_core)
target_link_options(fuzz_image PRIVATE -fsanitize=fuzzer)
