# Finds the system's libraries, and names every missing one with the command that installs it.
# Defines the target feedline_system.
include(CheckCXXSourceCompiles)

add_library(feedline_system INTERFACE)
set(missing_names "")
set(missing_packages "")

macro(feedline_missing name package)
  list(APPEND missing_names "${name}")
  list(APPEND missing_packages "${package}")
endmacro()

macro(feedline_library module version package)
  pkg_check_modules(${module} QUIET IMPORTED_TARGET "${module}>=${version}")
  if(${module}_FOUND)
    target_link_libraries(feedline_system INTERFACE PkgConfig::${module})
  else()
    feedline_missing("${module} ${version} or later" ${package})
  endif()
endmacro()

macro(feedline_headers module version package)
  pkg_check_modules(${module} QUIET "${module}>=${version}")
  if(${module}_FOUND)
    target_include_directories(feedline_system SYSTEM INTERFACE ${${module}_INCLUDE_DIRS})
  else()
    feedline_missing("${module} ${version} or later" ${package})
  endif()
endmacro()

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  feedline_library(libjpeg 2.1 libjpeg-dev)
  feedline_library(libpng 1.6 libpng-dev)
  feedline_library(libwebp 1.0 libwebp-dev)
  feedline_library(libwebpdemux 1.0 libwebp-dev)
  feedline_library(libhwy 1.0.3 libhwy-dev)
  feedline_library(zlib 1.2 zlib1g-dev)
  feedline_library(expat 2.4 libexpat1-dev)
  feedline_headers(libxxhash 0.8 libxxhash-dev)
  # The library itself is loaded at the first URL.
  feedline_headers(libcurl 7.85 libcurl4-openssl-dev)
else()
  feedline_missing(pkg-config pkg-config)
endif()

find_package(simdjson QUIET CONFIG)
if(simdjson_FOUND AND simdjson_VERSION VERSION_GREATER_EQUAL 3.0)
  target_link_libraries(feedline_system INTERFACE simdjson::simdjson)
else()
  feedline_missing("simdjson 3.0 or later" libsimdjson-dev)
endif()

if(missing_packages)
  list(REMOVE_DUPLICATES missing_packages)
  list(JOIN missing_names ", " names)
  list(JOIN missing_packages " " packages)
  message(FATAL_ERROR
    " Feedline needs: ${names}.\n"
    " On Debian 12, Ubuntu 24.04 or later, run:\n"
    "     sudo apt-get install ${packages}\n")
endif()

set(CMAKE_REQUIRED_INCLUDES ${libjpeg_INCLUDE_DIRS})
set(CMAKE_REQUIRED_QUIET ON)
set(jpeg_headers "#include <cstdio>\n#include <jpeglib.h>\n")
check_cxx_source_compiles(
  "${jpeg_headers}int main() { return sizeof(&jpeg_crop_scanline); }" FEEDLINE_HAS_TURBO)
if(NOT FEEDLINE_HAS_TURBO)
  message(FATAL_ERROR
    " Feedline needs libjpeg-turbo, and this libjpeg is another one.\n"
    " On Debian or Ubuntu, run:\n     sudo apt-get install libjpeg-dev\n")
endif()
# It describes internals, so the copy of another installation will not do.
if(EXISTS "${libjpeg_INCLUDEDIR}/jpegint.h")
  target_compile_definitions(feedline_system INTERFACE FEEDLINE_HAS_JPEGINT)
elseif(FEEDLINE_PORTABLE)
  message(FATAL_ERROR "A release needs a libjpeg-turbo that ships jpegint.h, as Debian's does.")
else()
  message(WARNING "This libjpeg-turbo ships no jpegint.h, so JPEGs will decode more slowly.")
endif()
