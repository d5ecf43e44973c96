find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Svg PrintSupport)
find_package(QCustomPlotQt6 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(wscope_ui STATIC ${sources})
# The moc of Qt 6.4 fails on libstdc++'s <concepts> unless another standard header has come first.
set_target_properties(wscope_ui PROPERTIES AUTOMOC ON AUTOMOC_MOC_OPTIONS "--include;cstddef")
target_link_libraries(wscope_ui
    PUBLIC wscope_core Qt6::Widgets
    PRIVATE Qt6::Svg Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)
# Core has members called "slots", which Qt would define away; QCustomPlot needs "signals".
target_compile_definitions(wscope_ui
    PUBLIC QT_NO_SIGNALS_SLOTS_KEYWORDS signals=Q_SIGNALS
    PRIVATE WEIGHTSCOPE_VERSION="${PROJECT_VERSION}")
target_compile_options(wscope_ui PRIVATE $<$<CONFIG:Release>:-O1>) # The loops that matter are in core.
precompile(wscope_ui <QtWidgets> <qcustomplot.h> <ranges> <span> <stop_token> <fmt/format.h>)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS ${resources}/icons/*.svg ${resources}/sample-run/*)
qt_add_resources(wscope_ui embedded PREFIX / BASE ${resources} BIG_RESOURCES OPTIONS --no-compress FILES ${embedded})
