# Lets a _core that is built on Debian 12 load on older and on barer systems.

# auditwheel takes libexpat for a part of every system, and a small container may have none.
find_library(FEEDLINE_STATIC_EXPAT libexpat.a HINTS ${expat_LIBDIR} REQUIRED)
target_link_libraries(_core PRIVATE ${FEEDLINE_STATIC_EXPAT})

target_sources(_core PRIVATE cmake/older_symbols.cpp)
target_link_options(_core PRIVATE LINKER:--as-needed LINKER:--wrap=arc4random_buf
  LINKER:--wrap=hypot LINKER:--wrap=_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE)
