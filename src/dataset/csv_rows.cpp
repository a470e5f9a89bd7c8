#include "dataset/csv_rows.h"

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "dataset/csv_layout.h"

namespace feedline::dataset {
namespace {

void check_encoding(const std::string& file, std::string_view row, uint64_t line) {
  if (is_utf8(row) && row.find('\0') == std::string_view::npos) return;
  throw BadData(
      file + ", line " + std::to_string(line) +
      (is_utf8(row) ? ": the text holds a null byte. The file may be damaged" : kNotUtf8));
}

class CsvScanner {
 public:
  CsvScanner(ManifestText& text, const ManifestOptions& options, CsvDialect dialect)
      : text_(&text), options_(&options), dialect_(dialect) {}

  // Moves to the next record that is not blank.
  bool next() {
    do {
      text_->skip(record_.raw.size());
      record_.raw = {};
      // The line break, and any empty lines.
      while (true) {
        text_->skip(std::min(text_->rest().find_first_not_of("\r\n"), text_->rest().size()));
        if (!text_->rest().empty()) break;
        if (!text_->more()) return false;
      }
      split();
    } while (record_.is_blank());
    return true;
  }

  [[nodiscard]] size_t row_size() const { return record_.raw.size(); }

  std::vector<std::string> read_header() {
    check_encoding(text_->name(), record_.raw, text_->line());
    check_quotes();
    // Whoever quotes a header quotes the rest.
    needs_quotes_ = std::ranges::any_of(record_.fields, &CsvField::quoted);
    for (const CsvField& field : record_.fields) {
      if (names_media(field.raw, *options_)) {
        fail("the first row holds " + in_quotes(field.raw) +
             ", so it is data and the table has no " +
             "header. Add one, or name the columns with `columns`");
      }
      names_.emplace_back(trimmed(field.text()));
    }
    while (names_.back().empty()) names_.pop_back();
    return names_;
  }

  void name_columns(std::vector<std::string> names) { names_ = std::move(names); }

  // As in tables that were joined with `cat`.
  [[nodiscard]] bool repeats_header() const {
    if (record_.fields.size() < names_.size()) return false;
    for (size_t place = 0; place < names_.size(); ++place) {
      std::string_view name = record_.fields[place].raw;
      if (name.starts_with(kByteOrderMark)) name.remove_prefix(kByteOrderMark.size());
      name = trimmed(name);
      if (name.size() != names_[place].size() || lower_case(name) != lower_case(names_[place])) {
        return false;
      }
    }
    return true;
  }

  void check_row() {
    check_quotes();
    const auto fields = std::span(record_.fields);
    const auto is_empty = [](const CsvField& each) { return trimmed(each.raw).empty(); };
    if (fields.size() >= names_.size() &&
        std::ranges::all_of(fields.subspan(names_.size()), is_empty)) {
      needs_quotes_ = needs_quotes_ || row_needs_quotes_;
      return;
    }
    if (quotes_may_be_text() && std::ranges::any_of(fields, &CsvField::quoted))
      throw QuotesAreText();
    fail("the row has " + std::to_string(fields.size()) + " fields, and the table has " +
         std::to_string(names_.size()) + " columns (" + listed(names_) + ") split at " +
         (dialect_.delimiter == '\t' ? "tabs" : in_quotes({&dialect_.delimiter, 1})) +
         ". Mend the row, and put quotes around a field that holds a delimiter or a line break");
  }

  // A writer that quotes would have quoted a field with a quote in it. If nothing shows such a
  // writer, `"Hello"` is a caption with its quotes. The rows end at the same places either way.
  [[nodiscard]] CsvDialect final_dialect() const {
    CsvDialect dialect = dialect_;
    if (quotes_may_be_text() && has_bare_quote_) dialect.quotes = false;
    return dialect;
  }

 private:
  void split() {
    try {
      bool is_whole = false;
      while (!split_record(text_->rest(), is_whole, dialect_, record_)) is_whole = !text_->more();
    } catch (const BadData&) {
      // A stray quote has swallowed more than a row may hold.
      if (quotes_may_be_text()) throw QuotesAreText();
      throw;
    }
  }

  [[nodiscard]] bool quotes_may_be_text() const {
    return dialect_.delimiter == '\t' && !options_->quotes && !needs_quotes_;
  }

  void check_quotes() {
    row_needs_quotes_ = false;
    if (!dialect_.quotes || record_.raw.find('"') == std::string_view::npos) return;
    if (record_.fault == CsvRecord::Fault::kUnclosedQuote) fail_on_quote("a quote is never closed");
    if (record_.fault == CsvRecord::Fault::kTextAfterQuote) {
      fail_on_quote("a field starts with a quote, and goes on after the next one");
    }
    for (const CsvField& field : record_.fields) {
      const bool has_quote = field.raw.find('"') != std::string_view::npos;
      has_bare_quote_ = has_bare_quote_ || (has_quote && !field.quoted);
      if (!field.quoted) continue;
      const size_t line_end = std::min(field.raw.find('\n'), field.raw.find('\r'));
      const bool has_lines = line_end != std::string_view::npos;
      if (has_lines && !options_->quotes && holds_rows(field.raw)) {
        fail_on_quote(
            "a quote is closed only in what looks like a later row (if that is meant, pass "
            "quotes=True)");
      }
      row_needs_quotes_ = row_needs_quotes_ || has_quote || has_lines ||
                          field.raw.find(dialect_.delimiter) != std::string_view::npos;
    }
  }

  // Two stray quotes make valid CSV of the rows between them. Without its quoting, such a record
  // has lines that are each as wide as the table.
  [[nodiscard]] bool holds_rows(std::string_view field) const {
    if (names_.size() > 1 && field.find(dialect_.delimiter) == std::string_view::npos) return false;
    CsvRecord line;
    size_t naming_media = 0;
    for (size_t at = 0; at < record_.raw.size(); at += line.raw.size() + 1) {
      split_record(record_.raw.substr(at), true, {dialect_.delimiter, false, false}, line);
      if (line.is_blank()) continue;
      if (line.fields.size() < names_.size()) return false;
      const auto is_media = [this](const CsvField& each) {
        return names_media(each.raw, *options_);
      };
      if (std::ranges::any_of(line.fields, is_media)) ++naming_media;
    }
    return naming_media > 1 || (dialect_.delimiter == '\t' && names_.size() > 1);
  }

  [[noreturn]] void fail_on_quote(const std::string& cause) const {
    if (quotes_may_be_text()) throw QuotesAreText();
    fail(cause +
         ". Inside a quoted field, write a quote twice. If no field of the file is quoted, " +
         "pass quotes=False");
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw BadData(text_->place() + ": " + cause);
  }

  ManifestText* text_;
  const ManifestOptions* options_;
  CsvDialect dialect_;
  CsvRecord record_;
  std::vector<std::string> names_;
  // What the rows so far have shown of how they were written.
  bool has_bare_quote_ = false;
  bool needs_quotes_ = false;
  bool row_needs_quotes_ = false;
};

}  // namespace

ManifestRoot index_csv(ManifestText& text, const ManifestOptions& options, char usual_delimiter,
                       IndexBuild& build) {
  const CsvLayout layout = find_csv_layout(text.rest(), options, usual_delimiter);
  text.skip(layout.start);
  CsvScanner scanner(text, options, layout.dialect);
  std::vector<std::string> names = options.columns;
  if (!names.empty()) {
    scanner.name_columns(names);
  } else if (scanner.next()) {
    names = scanner.read_header();
  }
  RowWriter rows(text, build, [&text](std::string_view row, uint64_t line, auto& /*names*/) {
    check_encoding(text.name(), row, line);
  });
  while (scanner.next()) {
    // In a single column, a later row may well hold the column's own name.
    if ((names.size() > 1 || rows.size() == 0) && scanner.repeats_header()) continue;
    scanner.check_row();
    rows.add(scanner.row_size());
  }
  if (rows.size() == 0) throw BadData(text.name() + " holds no rows. Check the code that wrote it");

  ManifestRoot root;
  rows.finish(root);
  root.dialect = scanner.final_dialect();
  root.columns = write_names(build.out(), names);
  for (const std::string& name : names)
    root.digest = digest(bytes_of(lower_case(name)), root.digest);
  return root;
}

}  // namespace feedline::dataset
