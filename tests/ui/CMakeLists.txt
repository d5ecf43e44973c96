find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets PrintSupport Test)
find_package(QCustomPlotQt6 REQUIRED)

# The benchmark of the window drives it in the same way as the tests.
add_library(window_driver STATIC driver/driver.cpp driver/files.cpp)
target_link_libraries(window_driver PUBLIC wscope_ui Qt6::Test)
target_compile_options(window_driver PRIVATE -O0)
precompile(window_driver <QtTest> <QtWidgets> <ranges> <stop_token>)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ui_tests ${sources})
set_target_properties(ui_tests PROPERTIES AUTOMOC ON AUTOMOC_MOC_OPTIONS "--include;cstddef")
target_link_libraries(ui_tests PRIVATE window_driver Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)
add_dependencies(ui_tests wscope) # It stands in for a host's.
target_compile_options(ui_tests PRIVATE -O0)
target_precompile_headers(ui_tests REUSE_FROM window_driver)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source IN LISTS sources)
    file(STRINGS ${source} suites REGEX "Registered<[A-Za-z0-9]+>")
    list(TRANSFORM suites REPLACE ".*Registered<([A-Za-z0-9]+)>.*" "\\1")
    foreach(suite IN LISTS suites)
        add_test(NAME ui.${suite} COMMAND ui_tests ${suite} -silent WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
        # Debian's Qt is not built for ThreadSanitizer, which would take what goes on inside it for races.
        set_tests_properties(ui.${suite} PROPERTIES ENVIRONMENT TSAN_OPTIONS=ignore_noninstrumented_modules=1)
    endforeach()
endforeach()
