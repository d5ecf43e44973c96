find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets)

add_executable(weightscope main.cpp)
target_link_libraries(weightscope PRIVATE wscope_ui)
install(TARGETS weightscope COMPONENT weightscope)
