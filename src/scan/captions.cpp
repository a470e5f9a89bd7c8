#include "scan/captions.h"

#include "base/text.h"
#include "dataset/json.h"

namespace feedline::scan {
namespace {

bool is_white_space(char32_t code) {
  if (code < 0x80)
    return code == ' ' || (code >= 0x09 && code <= 0x0D) || (code >= 0x1C && code < ' ');
  return code == 0x85 || code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) ||
         code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

}  // namespace

TextLength length_of(std::string_view utf8) {
  const Bytes bytes = bytes_of(utf8);
  TextLength length;
  bool in_word = false;
  for (size_t at = 0; at < bytes.size(); ++length.characters) {
    char32_t code = bytes[at++];
    if (code >= 0xC0) {
      code &= code >= 0xF0 ? 0x07 : code >= 0xE0 ? 0x0F : 0x1F;
      while (at < bytes.size() && bytes[at] >> 6 == 2) code = code << 6 | (bytes[at++] & 0x3F);
    }
    const bool was_in_word = in_word;
    in_word = !is_white_space(code);
    if (in_word && !was_in_word) ++length.words;
  }
  return length;
}

std::vector<TextLength> caption_lengths(const dataset::Cell* cell) {
  std::vector<TextLength> lengths;
  const std::string_view text = cell != nullptr ? cell->text() : "";
  if (cell != nullptr && cell->type == dataset::Cell::Type::kJson && text.starts_with('[')) {
    for (const std::string_view item : dataset::json_items(text)) {
      if (item.starts_with('"')) lengths.push_back(length_of(dataset::json_string(item)));
    }
    if (lengths.empty()) lengths.emplace_back();
  } else {
    lengths.push_back(length_of(text));
  }
  return lengths;
}

}  // namespace feedline::scan
