cmake_minimum_required(VERSION 3.22)
project(feedline LANGUAGES CXX)

option(FEEDLINE_TESTS "Build the C++ tests" OFF)
option(FEEDLINE_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(FEEDLINE_PORTABLE "Build the Python module for other machines, as `make wheel` does" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# A project that takes the core by add_subdirectory may itself be built by scikit-build.
set(python_module OFF)
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  set(python_module ON)
endif()

include(cmake/SystemLibraries.cmake)
find_package(Threads REQUIRED)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/(bindings|video/ffmpeg)/[^/]*$")
add_library(feedline_core STATIC ${core_sources})
add_library(feedline::core ALIAS feedline_core)
target_compile_features(feedline_core PUBLIC cxx_std_20)
target_include_directories(feedline_core PUBLIC src)
target_link_libraries(feedline_core PUBLIC feedline_system Threads::Threads ${CMAKE_DL_LIBS})
# A fused multiply-add would round the resampling weights differently from Pillow.
target_compile_options(feedline_core PRIVATE -Wall -Wextra -ffp-contract=off)
# The kernels use vectors of a fixed size, which these targets lack.
target_compile_definitions(feedline_core PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

# These many small files share their headers, so each folder compiles as one.
set_target_properties(feedline_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(folder analysis base bindings dataset image io loader order pack recipe record scan store video)
  file(GLOB folder_sources src/${folder}/*.cpp)
  set_source_files_properties(${folder_sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()

# Parsing these takes a third of the time of a folder, and most of that of a small file.
target_precompile_headers(feedline_core PRIVATE
  <algorithm> <array> <atomic> <chrono> <cmath> <condition_variable> <deque> <filesystem>
  <functional> <map> <memory> <mutex> <numeric> <optional> <random> <ranges> <set> <span>
  <string> <thread> <unordered_map> <variant> <vector>)

add_library(feedline_checks INTERFACE)
target_link_libraries(feedline_core PUBLIC feedline_checks)
if(FEEDLINE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_definitions(feedline_checks INTERFACE FEEDLINE_SANITIZE _GLIBCXX_ASSERTIONS)
  target_compile_options(feedline_checks INTERFACE ${sanitizers})
  target_link_options(feedline_checks INTERFACE ${sanitizers})
  # Unoptimised, each vector operation is a call, and the kernels' tests take minutes.
  file(GLOB kernel_sources src/kernels/*.cpp)
  set_source_files_properties(${kernel_sources} PROPERTIES
    COMPILE_OPTIONS $<$<CONFIG:Debug>:-O1> SKIP_PRECOMPILE_HEADERS ON)
  # Clang takes minutes over the emulated vectors, so the fallback is the scalar one, as in GCC 12.
  set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_DEFINITIONS HWY_BROKEN_EMU128=1)
endif()

include(cmake/VideoModule.cmake)

if(python_module)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(nanobind CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS src/bindings/*.cpp)
  nanobind_add_module(_core NB_DOMAIN feedline NB_SUPPRESS_WARNINGS ${binding_sources})
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(_core PRIVATE feedline_core)
  # Other packages bring their own copies of the codecs, so nothing but the entry point is shown.
  target_link_options(_core PRIVATE
    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
  if(FEEDLINE_PORTABLE)
    include(cmake/Portable.cmake)
  else()
    # torchvision's libjpeg can have the soname of the system's, and is taken for it if it is loaded
    # first. The engine depends on libjpeg's internals. An auxiliary goes by path, and comes first.
    list(GET libjpeg_LINK_LIBRARIES 0 libjpeg_link)
    file(REAL_PATH "${libjpeg_link}" libjpeg_file)
    if(libjpeg_file MATCHES "\\.so")
      target_link_options(_core PRIVATE "LINKER:--auxiliary=${libjpeg_file}")
    endif()
  endif()
  install(TARGETS _core LIBRARY DESTINATION feedline)
endif()

if(FEEDLINE_TESTS)
  enable_testing()
  add_subdirectory(tests/core)
endif()
