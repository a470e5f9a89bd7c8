#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace feedline::dataset {

struct CsvDialect {
  char delimiter = ',';
  // Whether a quote at the start of a field opens a quoted one. If not, quotes are plain text.
  bool quotes = true;
  // Whether spaces before a field are layout, as in `a.jpg, "a cat"`.
  bool padded = false;
};

struct CsvField {
  // Between the quotes, if it has them.
  std::string_view raw;
  bool quoted = false;

  [[nodiscard]] std::string text() const;
};

struct CsvRecord {
  enum class Fault : uint8_t { kNone, kUnclosedQuote, kTextAfterQuote };

  // After a fault, they are a guess that reaches to the end of that line.
  std::vector<CsvField> fields;
  Fault fault = Fault::kNone;
  // Without its line break.
  std::string_view raw;

  // Empty, or only delimiters and spaces.
  [[nodiscard]] bool is_blank() const;
};

// Splits the record at the start of `text`. Returns false if it may go on past the end of `text`,
// which cannot be if `is_whole`.
bool split_record(std::string_view text, bool is_whole, const CsvDialect& dialect,
                  CsvRecord& record);

}  // namespace feedline::dataset
