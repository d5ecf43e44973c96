# many_readers.py preloads this.
add_library(benchmark_hooks MODULE hooks.cpp)
target_link_libraries(benchmark_hooks PRIVATE ${CMAKE_DL_LIBS})
