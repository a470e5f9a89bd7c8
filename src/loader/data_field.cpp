#include <simdjson.h>

#include <charconv>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "loader/field.h"

namespace feedline::loader {
namespace {

using dataset::Cell;
using Type = Value::Type;

Value holding(Type type, Buffer bytes) {
  Value value;
  value.type = type;
  value.bytes = std::move(bytes);
  return value;
}

Value whole_number(Type type, int64_t number) {
  Value value;
  value.type = type;
  value.integer = number;
  return value;
}

Value real_number(double number) {
  Value value;
  value.type = Type::kReal;
  value.real = number;
  return value;
}

Value checked_text(Buffer bytes) {
  if (!is_utf8(text_of(bytes.bytes()))) {
    throw BadData(
        "its text is not UTF-8. Save it as UTF-8, or take the bytes with fl.Value and decode them "
        "in its transform");
  }
  return holding(Type::kText, std::move(bytes));
}

Value number_or_text(Buffer bytes) {
  std::string_view text = text_of(bytes.bytes());
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text = trimmed(text);
  if (text.empty()) return {};
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);

  const char* const end = std::to_address(text.end());
  const char* const begin = std::to_address(text.begin());
  int64_t integer = 0;
  if (const auto [stop, error] = std::from_chars(begin, end, integer); stop == end) {
    // As a real number, an integer past 64 bits would lose its last digits.
    return error == std::errc{} ? whole_number(Type::kInteger, integer)
                                : checked_text(std::move(bytes));
  }
  double real = 0;
  return parse_all(text, real) ? real_number(real) : checked_text(std::move(bytes));
}

// Python's parser takes more than simdjson does, such as NaN, and so has the last word.
Value from_json(Buffer bytes, bool& needs_python) {
  using Json = simdjson::dom::element_type;
  thread_local simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (parser.parse(bytes.data(), bytes.size()).get(root) != simdjson::SUCCESS) {
    needs_python = true;
    return holding(Type::kJson, std::move(bytes));
  }
  switch (root.type()) {
    case Json::NULL_VALUE:
      return {};
    case Json::BOOL:
      return whole_number(Type::kBoolean, root.get_bool().value_unsafe() ? 1 : 0);
    case Json::INT64:
      return whole_number(Type::kInteger, root.get_int64().value_unsafe());
    case Json::DOUBLE:
      return real_number(root.get_double().value_unsafe());
    case Json::STRING:
      return holding(Type::kText, Buffer::copy_of(bytes_of(root.get_string().value_unsafe())));
    default:
      return holding(Type::kJson, std::move(bytes));
  }
}

class DataField final : public Field {
 public:
  enum class Wanted : uint8_t { kText, kAnything };

  DataField(Wanted wanted, bool in_python) : wanted_(wanted), in_python_(in_python) {}

  [[nodiscard]] bool make(std::span<Cell> cells, const Outputs& out) const override {
    bool needs_python = in_python_;
    out.values[0] = convert(std::move(cells[0]), needs_python);
    return !needs_python;
  }

 private:
  Value convert(Cell cell, bool& needs_python) const {
    if (cell.type == Cell::Type::kList) {
      Value list = holding(Type::kList, {});
      for (Cell& item : cell.items) list.items.push_back(convert(std::move(item), needs_python));
      return list;
    }
    return wanted_ == Wanted::kText ? as_text(std::move(cell), needs_python)
                                    : as_anything(std::move(cell), needs_python);
  }

  static Value as_text(Cell cell, bool& needs_python) {
    if (cell.type != Cell::Type::kNull && cell.type != Cell::Type::kJson) {
      return checked_text(std::move(cell.bytes));
    }
    Value value = cell.type == Cell::Type::kJson
                      ? from_json(Buffer::copy_of(cell.bytes.bytes()), needs_python)
                      : Value{};
    if (value.type == Type::kNull) {
      throw BadData("its text is null. Fill it in, or read the column with fl.Value");
    }
    // A number or a truth value is the text that was written for it.
    if (value.type == Type::kText || value.type == Type::kJson) return value;
    return holding(Type::kText, std::move(cell.bytes));
  }

  static Value as_anything(Cell cell, bool& needs_python) {
    switch (cell.type) {
      case Cell::Type::kString:
        return checked_text(std::move(cell.bytes));
      case Cell::Type::kUntyped:
        return number_or_text(std::move(cell.bytes));
      case Cell::Type::kJson:
        return from_json(std::move(cell.bytes), needs_python);
      case Cell::Type::kBytes: {
        needs_python |= cell.text().starts_with("\x93NUMPY");
        Value value = holding(Type::kBytes, std::move(cell.bytes));
        value.origin = std::move(cell.origin);
        return value;
      }
      default:
        return {};
    }
  }

  Wanted wanted_;
  bool in_python_;
};

}  // namespace

std::shared_ptr<Field> text_field(bool in_python) {
  return std::make_shared<DataField>(DataField::Wanted::kText, in_python);
}

std::shared_ptr<Field> value_field(bool in_python) {
  return std::make_shared<DataField>(DataField::Wanted::kAnything, in_python);
}

}  // namespace feedline::loader
