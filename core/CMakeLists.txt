find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(hwy REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(ZLIB REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(CORE_LIBRARIES REQUIRED IMPORTED_TARGET libcurl libdeflate libpcre2-8 libzstd pugixml re2)
pkg_check_modules(FRAMEWORK_LIBRARIES REQUIRED blosc hdf5 snappy)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(wscope_core STATIC ${sources})
target_include_directories(wscope_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(wscope_core SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_compile_definitions(wscope_core PRIVATE WEIGHTSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(wscope_core
    PUBLIC Boost::headers Threads::Threads fmt::fmt
    PRIVATE nlohmann_json::nlohmann_json hwy::hwy Eigen3::Eigen ZLIB::ZLIB OpenSSL::Crypto PkgConfig::CORE_LIBRARIES)
target_link_libraries(wscope_core PRIVATE ${FRAMEWORK_LIBRARIES_LINK_LIBRARIES})
file(GLOB framework_sources CONFIGURE_DEPENDS formats/hdf5/*.cpp io/blosc_bytes.cpp containers/leveldb_table.cpp)
list(REMOVE_ITEM FRAMEWORK_LIBRARIES_INCLUDE_DIRS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM FRAMEWORK_LIBRARIES_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE framework_includes)
set_source_files_properties(${framework_sources} PROPERTIES
    COMPILE_OPTIONS "${framework_includes}" SKIP_PRECOMPILE_HEADERS ON)
precompile(wscope_core
    <algorithm> <array> <atomic> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex> <numeric>
    <optional> <ranges> <set> <span> <stop_token> <string> <unordered_map> <unordered_set> <vector>
    <fmt/format.h>)
# Highway compiles these once for each instruction set, by including them again.
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS simd_*.cpp)
set_source_files_properties(${simd_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
