#include "dataset/json_rows.h"

#include <algorithm>

#include "base/text.h"
#include "dataset/json.h"

namespace feedline::dataset {
namespace {

// Finds the rows of a JSON document that need not fit in memory.
class JsonScanner {
 public:
  JsonScanner(ManifestText& text, RowWriter& rows) : text_(&text), rows_(&rows) {}

  void read_document() {
    if (take('[')) {
      read_items(true);
    } else {
      read_holder();
    }
    if (text_->skip_space()) {
      fail("text follows the end of the JSON value. For JSON Lines, put each object on one line");
    }
  }

 private:
  void read_holder() {
    const std::string place = text_->place();
    std::vector<std::string> tables;
    expect('{');
    for (bool first = true; !take('}'); first = false) {
      if (!first) expect(',');
      const size_t size = value_size();
      if (!text_->rest().starts_with('"')) fail("expected a name in double quotes");
      std::string name(text_->rest().substr(1, size - 2));
      text_->skip(size);
      expect(':');
      if (!take('[')) {
        text_->skip(value_size());
      } else if (text_->skip_space() && text_->rest()[0] == '{') {
        read_items(tables.empty());
        tables.push_back(std::move(name));
      } else {
        read_items(false);
      }
    }
    if (tables.size() == 1) return;
    throw BadData(
        place + ": the object holds " +
        (tables.empty() ? "no array of objects" : "several arrays of objects: " + listed(tables)) +
        ". Write one array with an object for each sample, or JSON Lines. In pandas, that is "
        "orient=\"records\"");
  }

  void read_items(bool are_rows) {
    for (bool first = true; !take(']'); first = false) {
      if (!first) expect(',');
      // A comma after the last item is a slip that changes no meaning.
      if (take(']')) return;
      const size_t size = value_size();
      if (are_rows) rows_->add(size);
      text_->skip(size);
    }
  }

  size_t value_size() {
    text_->skip_space();
    while (true) {
      if (const auto size = json_value_size(text_->rest())) {
        if (*size == 0) fail("expected a value");
        return *size;
      }
      if (!text_->more()) fail("the file ends inside this value, so it may be truncated");
    }
  }

  bool take(char mark) {
    if (!text_->skip_space()) fail("the file ends before its last bracket, so it may be truncated");
    if (text_->rest()[0] != mark) return false;
    text_->skip(1);
    return true;
  }

  void expect(char mark) {
    if (!take(mark)) fail("expected " + in_quotes({&mark, 1}) + " at " + in_quotes(text_->rest()));
  }

  // A fault in an earlier row may be what led here, so it is reported first.
  [[noreturn]] void fail(const std::string& cause) const {
    rows_->flush();
    throw BadData(text_->place() + ": it is not valid JSON: " + cause);
  }

  ManifestText* text_;
  RowWriter* rows_;
};

// It looks at a little at a time, so that a file with only one kind of line break stays linear.
size_t json_line_size(std::string_view text) {
  constexpr size_t kStepBytes = 256;
  for (size_t at = 0; at < text.size(); at += kStepBytes) {
    const std::string_view step = text.substr(at, kStepBytes);
    const size_t end = std::min(step.find('\n'), step.find('\r'));
    if (end != std::string_view::npos) return at + end;
  }
  return text.size();
}

void read_json_lines(ManifestText& text, RowWriter& rows) {
  while (text.skip_space()) {
    size_t size = json_line_size(text.rest());
    while (size == text.rest().size() && text.more()) size = json_line_size(text.rest());
    if (text.rest().starts_with(kByteOrderMark)) {
      // Files that were joined with `cat` keep their marks.
      size = kByteOrderMark.size();
    } else {
      rows.add(trimmed(text.rest().substr(0, size)).size());
    }
    text.skip(size);
  }
}

// As a table that is stored by column does, such as pandas' default.
bool holds_only_containers(std::string_view object) {
  try {
    return std::ranges::all_of(json_members(object), [](const JsonMember& member) {
      return member.value.starts_with('[') || member.value.starts_with('{');
    });
  } catch (const BadData&) {
    return false;
  }
}

// Whether the text starts with an object on one line, and has another line after it.
bool starts_as_json_lines(ManifestText& text) {
  constexpr size_t kMostFirstLineBytes = size_t{16} << 20;
  while (true) {
    const size_t size = json_line_size(text.rest());
    const std::string_view line = trimmed(text.rest().substr(0, size));
    if (!trimmed(text.rest().substr(size)).empty()) return json_value_size(line) == line.size();
    if (text.rest().size() > kMostFirstLineBytes) return false;
    if (!text.more()) {
      // A lone line is a row, unless it holds the rows.
      const std::string_view whole = trimmed(text.rest());
      for (size_t at = 0; (at = whole.find('[', at)) != std::string_view::npos;) {
        if (trimmed(whole.substr(++at)).starts_with('{')) return false;
      }
      return !holds_only_containers(whole);
    }
  }
}

}  // namespace

ManifestRoot index_json(ManifestText& text, bool expects_lines, IndexBuild& build) {
  const std::string no_rows = text.name() + " holds no rows. Check the code that wrote it";
  if (!text.skip_space()) throw BadData(no_rows);
  const bool is_lines = text.rest()[0] != '[' &&
                        trimmed(text.rest().substr(0, json_line_size(text.rest()))) != "{" &&
                        (expects_lines || starts_as_json_lines(text));
  const std::string first_place = text.place();
  RowWriter rows(
      text, build, [&](std::string_view row, uint64_t line, std::vector<std::string>& names) {
        const auto place = [&] { return text.name() + ", line " + std::to_string(line); };
        // A wrong encoding is a fault of the whole file, and skipping its rows would bias the data.
        if (!is_utf8(row) && json_value_size(row)) {
          throw BadData(place() + kNotUtf8);
        }
        try {
          for (const JsonMember& member : json_members(row)) note_column(member.name, names);
        } catch (const BadData& error) {
          if (!is_lines)
            throw BadData(place() + ": a row must be a valid JSON object: " + error.what());
        }
      });
  if (is_lines) {
    read_json_lines(text, rows);
  } else {
    JsonScanner(text, rows).read_document();
  }
  if (rows.size() == 0) throw BadData(no_rows);

  ManifestRoot root;
  const std::vector<std::string> names = rows.finish(root);
  if (names.empty()) {
    throw BadData(first_place +
                  ": no row is a JSON object with a member. Write each sample as one, " +
                  "with its names in double quotes");
  }
  root.is_json = true;
  root.columns = write_names(build.out(), names);
  return root;
}

}  // namespace feedline::dataset
