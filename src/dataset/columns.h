#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/source.h"
#include "store/access.h"

namespace feedline::dataset {

// A source lists no more columns than this. One that has more accepts any name.
inline constexpr size_t kMostColumns = 1024;

// How the file at a path becomes a cell.
enum class Reading : uint8_t {
  kWhole,
  kVideo,  // See video_cell.
  kFrame,  // Unread.
};

// Matches a wanted column with the names that a sample has, in any letter case.
class Selector {
 public:
  explicit Selector(const Column& column);

  [[nodiscard]] const std::string& name() const { return column_.name; }
  [[nodiscard]] bool media() const { return column_.media; }
  [[nodiscard]] const Column& column() const { return column_; }
  [[nodiscard]] bool is_key() const { return column_.name == kKeyColumn; }
  // Whether it gives a list of all that match.
  [[nodiscard]] bool is_pattern() const { return is_pattern_; }
  // Which of the alternatives `name` matches first.
  [[nodiscard]] std::optional<size_t> rank(std::string_view name) const;
  [[nodiscard]] bool matches_any(std::span<const std::string> names) const;

 private:
  Column column_;
  bool is_pattern_;
  std::vector<std::string> alternatives_;
};

// `holder` is a source's name, or "it" for a sample.
std::string no_such_column(const std::string& holder, const std::string& wanted,
                           std::span<const std::string> names);

Cell text_cell(Cell::Type type, std::string_view text);

// Media are read whole, so a larger one is refused.
inline constexpr uint64_t kMostMediaBytes = uint64_t{2} << 30;
void check_media_size(const std::string& origin, uint64_t size);
Cell whole_cell(const io::Object& file);
Reading reading_of(const Column& column, bool in_list);
// The content of the file at a path or URL.
Cell file_cell(const store::Access& access, const store::Stamped& file, Reading reading);
// The same for a path that a table holds. `folder` ends in a slash. If a relative path cannot be
// read, and shows no fault of its own, the error ends with `advice`.
Cell file_cell_from(const store::Access& access, const std::string& folder, std::string_view path,
                    Reading reading, const char* advice);

}  // namespace feedline::dataset
