cmake_minimum_required(VERSION 3.22)
project(weightscope VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Inspect, compare, convert and edit machine-learning checkpoints")

option(WEIGHTSCOPE_GUI "Build the window; without it, wscope builds with no Qt installed" ON)
option(WEIGHTSCOPE_TESTS "Build the tests" OFF)
option(WEIGHTSCOPE_WERROR "Treat compiler warnings as errors" OFF)
set(WEIGHTSCOPE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
include(GNUInstallDirs)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # These settings let checkouts in different folders share objects, precompiled headers included.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
        CCACHE_PCH_EXTSUM=1
        CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

# precompile(TARGET HEADER...). A precompiled header's bytes differ in each build folder, so ccache is given a
# stable stand-in for them, and the compiler lists the headers inside it as dependencies of each object.
function(precompile target)
    target_precompile_headers(${target} PRIVATE ${ARGN})
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-deps>)
    foreach(extension gch pch)
        file(CONFIGURE OUTPUT CMakeFiles/${target}.dir/cmake_pch.hxx.${extension}.sum CONTENT "${ARGN}")
    endforeach()
endfunction()

# Fused multiply-adds would make results differ between processors, and from the libraries that we match.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 reports these falsely, inside std::string and std::optional (GCC bugs 105329 and 80635).
    add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(WEIGHTSCOPE_WERROR)
    add_compile_options(-Werror)
endif()
if(WEIGHTSCOPE_SANITIZE)
    add_compile_options(-fsanitize=${WEIGHTSCOPE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${WEIGHTSCOPE_SANITIZE})
endif()

add_subdirectory(core)
if(WEIGHTSCOPE_GUI)
    add_subdirectory(ui)
endif()
add_subdirectory(app)
add_subdirectory(resources/linux)
if(WEIGHTSCOPE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
