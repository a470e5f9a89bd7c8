#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/columns.h"
#include "dataset/csv.h"

namespace feedline::dataset {

// Turns the text of a manifest's row into the wanted cells. Thread-safe.
class RowCells {
 public:
  // `root` ends in a slash. `names` are the manifest's columns, and `manifest` is for messages.
  // Throws BadData for a column that is missing or ambiguous.
  RowCells(const std::string& manifest, std::string root, const std::vector<std::string>& names,
           bool is_json, const std::vector<Column>& columns,
           std::shared_ptr<const store::Access> access);

  [[nodiscard]] std::vector<Cell> of_csv(std::string_view row, const CsvDialect& dialect,
                                         uint64_t number) const;
  [[nodiscard]] std::vector<Cell> of_json(std::string_view row, uint64_t number) const;

 private:
  [[nodiscard]] std::vector<Cell> cells(const std::vector<std::vector<size_t>>& places,
                                        const std::function<Cell(size_t, bool)>& value,
                                        uint64_t number) const;
  [[nodiscard]] Cell media(Cell path, const Selector& selector, bool in_list) const;

  std::string root_;
  std::shared_ptr<const store::Access> access_;
  std::vector<Selector> selectors_;
  // For each selector, the fields of a CSV row that may serve it, the best first.
  std::vector<std::vector<size_t>> csv_places_;
};

}  // namespace feedline::dataset
