find_package(GTest REQUIRED)
find_package(hwy REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(core_tests ${sources})
target_link_libraries(core_tests PRIVATE wscope_core fuzz_targets hwy::hwy ZLIB::ZLIB GTest::gmock_main)
target_compile_options(core_tests PRIVATE -O0) # Optimising assertions costs more than it saves.
precompile(core_tests <gmock/gmock.h> <filesystem> <fstream> <random> <fmt/format.h>)
include(GoogleTest)
gtest_discover_tests(core_tests TEST_PREFIX core. WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
