find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Test)

add_executable(window_benchmark EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(window_benchmark PRIVATE window_driver)
target_compile_options(window_benchmark PRIVATE -O0)
