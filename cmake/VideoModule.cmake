# The one library that links against FFmpeg. The engine loads it at the first video, so that images
# need no FFmpeg. Defines the target feedline_ffmpeg, if FFmpeg is there, or else one for each of
# FEEDLINE_FFMPEG_PREFIXES.
set(FEEDLINE_VIDEO AUTO CACHE STRING "Build the video module: ON, OFF, or AUTO if FFmpeg is found")
set(FEEDLINE_FFMPEG_PREFIXES "" CACHE STRING
  "Build a video module for each of these installations of FFmpeg, in place of pkg-config's")
if(NOT FEEDLINE_VIDEO)
  return()
endif()

file(GLOB ffmpeg_sources CONFIGURE_DEPENDS src/video/ffmpeg/*.cpp)

function(feedline_video_module name)
  add_library(${name} MODULE ${ffmpeg_sources} src/base/buffer.cpp)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${name} PRIVATE src)
  target_compile_options(${name} PRIVATE -Wall -Wextra)
  target_link_libraries(${name} PRIVATE ${ARGN} feedline_checks)
  target_link_options(${name} PRIVATE
    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/ffmpeg_exports.map")
  add_dependencies(feedline_core ${name})
  # It has to lie beside whatever the engine is linked into.
  if(python_module)
    install(TARGETS ${name} LIBRARY DESTINATION feedline)
  elseif(PROJECT_IS_TOP_LEVEL)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY tests/core)
  elseif(NOT CMAKE_LIBRARY_OUTPUT_DIRECTORY)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
  endif()
endfunction()

# These are installed with no path to their prefix, so the loader looks for the user's FFmpeg.
# src/video/backend.cpp reads the version in their names.
foreach(prefix IN LISTS FEEDLINE_FFMPEG_PREFIXES)
  file(STRINGS ${prefix}/lib/pkgconfig/libavformat.pc version REGEX "^Version:")
  string(REGEX MATCH "[0-9]+\\.[0-9]+" version "${version}")
  set(libraries avformat avcodec swscale avutil)
  list(TRANSFORM libraries REPLACE ".+" "${prefix}/lib/lib\\0.so")
  feedline_video_module(feedline_ffmpeg-${version} ${libraries})
  target_include_directories(feedline_ffmpeg-${version} SYSTEM PRIVATE ${prefix}/include)
endforeach()
if(FEEDLINE_FFMPEG_PREFIXES)
  return()
endif()

pkg_check_modules(ffmpeg QUIET IMPORTED_TARGET
  libavformat>=59.27 libavcodec>=59.37 libswscale>=6.7 libavutil>=57.28)
if(NOT ffmpeg_FOUND)
  set(severity FATAL_ERROR)
  if(FEEDLINE_VIDEO STREQUAL "AUTO")
    set(severity WARNING)
  endif()
  message(${severity}
    " Feedline reads no video without FFmpeg 5.1 or later. On Debian or Ubuntu, run:\n"
    "     sudo apt-get install libavformat-dev libavcodec-dev libswscale-dev\n")
  return()
endif()
feedline_video_module(feedline_ffmpeg PkgConfig::ffmpeg)
set_target_properties(feedline_ffmpeg PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
