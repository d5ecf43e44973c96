# core_tests replays the inputs that once found faults. tests/fuzz/run.py builds the fuzzer itself, with Clang.
add_library(fuzz_targets OBJECT checksums.cpp messages.cpp targets.cpp)
target_link_libraries(fuzz_targets PUBLIC wscope_core)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    add_executable(fuzzer main.cpp)
    target_link_libraries(fuzzer PRIVATE fuzz_targets)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
