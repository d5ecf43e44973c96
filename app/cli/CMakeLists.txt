find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(wscope ${sources})
target_link_libraries(wscope PRIVATE wscope_core CLI11::CLI11)
target_compile_definitions(wscope PRIVATE WEIGHTSCOPE_VERSION="${PROJECT_VERSION}")
precompile(wscope
    <algorithm> <chrono> <filesystem> <functional> <mutex> <thread> <unordered_map> <fmt/format.h>)
install(TARGETS wscope COMPONENT wscope)
