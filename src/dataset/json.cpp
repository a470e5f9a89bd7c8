#include "dataset/json.h"

#include <simdjson.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace feedline::dataset {
namespace {

// Where the string that opens at `at` closes, or npos.
size_t json_string_end(std::string_view text, size_t at) {
  while ((at = text.find('"', at + 1)) != std::string_view::npos) {
    size_t backslashes = 0;
    while (text[at - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) break;
  }
  return at;
}

// Walks the inside of one object or array.
class JsonCursor {
 public:
  JsonCursor(std::string_view text, char opening, char closing) : rest_(text), closing_(closing) {
    expect(opening);
  }

  bool has_next() {
    if (take(closing_)) {
      if (!trimmed(rest_).empty()) fail("the end");
      return false;
    }
    if (!is_first_) expect(',');
    is_first_ = false;
    return true;
  }

  std::string_view value() {
    rest_ = trimmed(rest_);
    const size_t size = json_value_size(rest_).value_or(0);
    if (size == 0) fail("a whole value and what follows it");
    const std::string_view found = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return found;
  }

  void expect(char mark) {
    if (!take(mark)) fail(in_quotes({&mark, 1}));
  }

 private:
  bool take(char mark) {
    rest_ = trimmed(rest_);
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  [[noreturn]] void fail(const std::string& wanted) const {
    throw BadData("expected " + wanted + " at " + (rest_.empty() ? "the end" : in_quotes(rest_)));
  }

  std::string_view rest_;
  char closing_;
  bool is_first_ = true;
};

// Valid until this thread's next call.
simdjson::dom::element parse_json(std::string_view value) {
  thread_local simdjson::dom::parser parser;
  simdjson::dom::element element;
  if (const auto error = parser.parse(value.data(), value.size()).get(element)) {
    throw BadData(in_quotes(value) + " cannot be parsed (" + simdjson::error_message(error) + ")");
  }
  return element;
}

// Python reads and writes these, and simdjson does not.
bool is_python_number(std::string_view value) {
  if (value.starts_with('-')) value.remove_prefix(1);
  return value == "NaN" || value == "Infinity" ||
         (!value.empty() && value[0] != '0' &&
          std::ranges::all_of(value, [](char each) { return each >= '0' && each <= '9'; }));
}

}  // namespace

std::optional<size_t> json_value_size(std::string_view text) {
  if (text.empty()) return std::nullopt;
  if (text[0] != '{' && text[0] != '[' && text[0] != '"') {
    const size_t end = text.find_first_of(",:]}{[\" \t\r\n");
    return end == std::string_view::npos ? std::nullopt : std::optional(end);
  }
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') at = json_string_end(text, at);
    if (at == std::string_view::npos) break;
    if (text[at] == '{' || text[at] == '[') ++depth;
    if (text[at] == '}' || text[at] == ']') --depth;
    if (depth == 0) return at + 1;
  }
  return std::nullopt;
}

std::vector<JsonMember> json_members(std::string_view object) {
  std::vector<JsonMember> members;
  members.reserve(8);
  for (JsonCursor cursor(object, '{', '}'); cursor.has_next();) {
    std::string name = json_string(cursor.value());
    cursor.expect(':');
    members.push_back({std::move(name), cursor.value()});
  }
  return members;
}

std::vector<std::string_view> json_items(std::string_view array) {
  std::vector<std::string_view> items;
  for (JsonCursor cursor(array, '[', ']'); cursor.has_next();) items.push_back(cursor.value());
  return items;
}

std::string json_string(std::string_view value) {
  if (value.size() < 2 || value[0] != '"') {
    throw BadData("expected a string in double quotes at " + in_quotes(value));
  }
  if (std::ranges::all_of(value,
                          [](uint8_t each) { return each >= ' ' && each < 128 && each != '\\'; })) {
    return std::string(value.substr(1, value.size() - 2));
  }
  return std::string(parse_json(value).get_string().value_unsafe());
}

void check_json(std::string_view value) {
  if (!is_python_number(value)) parse_json(value);
}

}  // namespace feedline::dataset
