# The one library that links against FFmpeg. The engine loads it at the first video, so that images
# need no FFmpeg. Defines the target feedline_ffmpeg, if FFmpeg is there.
set(FEEDLINE_VIDEO AUTO CACHE STRING "Build the video module: ON, OFF, or AUTO if FFmpeg is found")
if(NOT FEEDLINE_VIDEO)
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

file(GLOB ffmpeg_sources CONFIGURE_DEPENDS src/video/ffmpeg/*.cpp)
add_library(feedline_ffmpeg MODULE ${ffmpeg_sources} src/base/buffer.cpp)
set_target_properties(feedline_ffmpeg PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
  INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(feedline_ffmpeg PRIVATE src)
target_compile_options(feedline_ffmpeg PRIVATE -Wall -Wextra)
target_link_libraries(feedline_ffmpeg PRIVATE PkgConfig::ffmpeg feedline_checks)
target_link_options(feedline_ffmpeg PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/ffmpeg_exports.map")
add_dependencies(feedline_core feedline_ffmpeg)
if(SKBUILD)
  install(TARGETS feedline_ffmpeg LIBRARY DESTINATION feedline)
else()
  set_target_properties(feedline_ffmpeg PROPERTIES LIBRARY_OUTPUT_DIRECTORY tests/core)
endif()
