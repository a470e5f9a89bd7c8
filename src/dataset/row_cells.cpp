#include "dataset/row_cells.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "dataset/json.h"

namespace feedline::dataset {
namespace {

// The places in `names` that may serve the selector, the best first.
std::vector<size_t> matching_places(const Selector& selector, const std::vector<std::string>& names,
                                    const std::string& holder) {
  std::vector<std::pair<size_t, size_t>> ranked;
  for (size_t place = 0; place < names.size(); ++place) {
    if (const auto rank = selector.rank(names[place])) {
      // A name in the very same letters beats one in another case.
      const bool exact = selector.name().find(names[place]) != std::string::npos;
      ranked.emplace_back(selector.is_pattern() ? 0 : (2 * *rank) + (exact ? 0 : 1), place);
    }
  }
  if (ranked.empty() && !selector.is_key())
    throw MissingColumn(no_such_column(holder, selector.name(), names));
  std::ranges::sort(ranked);
  std::vector<size_t> places;
  size_t taken = SIZE_MAX;
  for (const auto& [order, place] : ranked) {
    if (!selector.is_pattern() && order == taken) {
      throw BadData(holder + " has more than one column " + in_quotes(names[place]) +
                    ". Rename all but one");
    }
    if (!selector.is_pattern() && order / 2 == taken / 2) continue;
    taken = order;
    places.push_back(place);
  }
  return places;
}

bool is_empty_cell(const Cell& cell) {
  return cell.type == Cell::Type::kNull ||
         (cell.type != Cell::Type::kList && trimmed(cell.text()).empty());
}

Cell json_cell(std::string_view value, bool is_media, bool may_be_list = true) {
  if (value == "null") return {};
  if (value[0] == '"') return text_cell(Cell::Type::kString, json_string(value));
  check_json(value);
  if (!is_media || !may_be_list || value[0] != '[') return text_cell(Cell::Type::kJson, value);
  Cell list{Cell::Type::kList, {}, {}, {}};
  for (const std::string_view item : json_items(value))
    list.items.push_back(json_cell(item, true, false));
  return list;
}

template <typename Parse>
auto parsing_json(const Parse& parse) {
  try {
    return parse();
  } catch (const BadData& error) {
    throw BadData(std::string("The row is not a valid JSON object: ") + error.what() +
                  ". Mend or remove it");
  }
}

}  // namespace

RowCells::RowCells(const std::string& manifest, std::string root,
                   const std::vector<std::string>& names, bool is_json,
                   const std::vector<Column>& columns, std::shared_ptr<const store::Access> access)
    : root_(std::move(root)),
      access_(std::move(access)),
      selectors_(columns.begin(), columns.end()) {
  for (const Selector& selector : selectors_) {
    if (!is_json) {
      csv_places_.push_back(matching_places(selector, names, manifest));
    } else if (names.size() < kMostColumns && !selector.is_key() && !selector.matches_any(names)) {
      throw BadData(no_such_column(manifest, selector.name(), names));
    }
  }
}

std::vector<Cell> RowCells::of_csv(std::string_view row, const CsvDialect& dialect,
                                   uint64_t number) const {
  CsvRecord record;
  split_record(row, true, dialect, record);
  const auto value = [&](size_t place, bool /*is_media*/) {
    if (place >= record.fields.size())
      throw BadData("The row has too few fields. Mend or remove it");
    return text_cell(Cell::Type::kUntyped, record.fields[place].text());
  };
  return cells(csv_places_, value, number);
}

std::vector<Cell> RowCells::of_json(std::string_view row, uint64_t number) const {
  std::vector<JsonMember> members = parsing_json([&] { return json_members(row); });
  std::vector<std::string> names;
  names.reserve(members.size());
  for (JsonMember& member : members) names.push_back(std::move(member.name));
  std::vector<std::vector<size_t>> places;
  places.reserve(selectors_.size());
  for (const Selector& selector : selectors_)
    places.push_back(matching_places(selector, names, "The row"));
  const auto value = [&](size_t place, bool is_media) {
    return parsing_json([&] { return json_cell(members[place].value, is_media); });
  };
  return cells(places, value, number);
}

std::vector<Cell> RowCells::cells(const std::vector<std::vector<size_t>>& places,
                                  const std::function<Cell(size_t, bool)>& value,
                                  uint64_t number) const {
  std::vector<Cell> result(selectors_.size());
  for (size_t column = 0; column < result.size(); ++column) {
    const Selector& selector = selectors_[column];
    Cell& cell = result[column];
    if (selector.is_pattern()) cell.type = Cell::Type::kList;
    for (const size_t place : places[column]) {
      Cell found = value(place, selector.media());
      if (!selector.is_pattern()) {
        cell = std::move(found);
        if (!is_empty_cell(cell)) break;
      } else if (found.type == Cell::Type::kList) {
        std::ranges::move(found.items, std::back_inserter(cell.items));
      } else if (!selector.media() || !is_empty_cell(found)) {
        cell.items.push_back(std::move(found));
      }
    }
    if (selector.is_key()) {
      if (cell.type == Cell::Type::kNull)
        cell = text_cell(Cell::Type::kString, std::to_string(number));
      if (cell.type != Cell::Type::kList) cell.type = Cell::Type::kString;
    }
    if (selector.media()) cell = media(std::move(cell), selector, false);
  }
  return result;
}

Cell RowCells::media(Cell path, const Selector& selector, bool in_list) const {
  if (path.type == Cell::Type::kList) {
    for (Cell& item : path.items) item = media(std::move(item), selector, true);
    return path;
  }
  const std::string_view text = path.text();
  if (is_empty_cell(path) || path.type == Cell::Type::kJson) {
    throw BadData("The column " + in_quotes(selector.name()) +
                  (is_empty_cell(path) ? " is empty" : " holds " + in_quotes(text)) +
                  ", where a path is needed. Fill it in, or remove the row");
  }
  return file_cell_from(*access_, root_, text, reading_of(selector.column(), in_list),
                        "Paths start from `root`, which by default is the manifest's folder");
}

}  // namespace feedline::dataset
