#pragma once

// jpeglib.h needs size_t and FILE to be declared first.
#include <cstddef>
#include <cstdio>

extern "C" {
#include <jpeglib.h>
#ifdef FEEDLINE_HAS_JPEGINT
#include <jpegint.h>
#endif
}
