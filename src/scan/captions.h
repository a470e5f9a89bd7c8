#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "dataset/source.h"

namespace feedline::scan {

struct TextLength {
  // Code points.
  uint64_t characters = 0;
  // Between white space, as Python's `str.split` finds them.
  uint64_t words = 0;
};

TextLength length_of(std::string_view utf8);

// One for a text, and one for each of a JSON list's texts. A cell with no text counts as one empty.
std::vector<TextLength> caption_lengths(const dataset::Cell* cell);

}  // namespace feedline::scan
