#include "dataset/csv.h"

#include <algorithm>

#include "base/text.h"

namespace feedline::dataset {
namespace {

// A row with more fields than this is malformed whatever follows, and must not exhaust memory.
constexpr size_t kMostCsvFields = size_t{1} << 16;

size_t plain_field_end(std::string_view text, size_t at, char delimiter) {
  while (at < text.size() && text[at] != delimiter && text[at] != '\n' && text[at] != '\r') ++at;
  return at;
}

size_t closing_quote(std::string_view text, size_t opening) {
  size_t at = text.find('"', opening + 1);
  while (at != std::string_view::npos && text.substr(at + 1).starts_with('"')) {
    at = text.find('"', at + 2);
  }
  return at;
}

}  // namespace

std::string CsvField::text() const {
  if (!quoted) return std::string(raw);
  std::string plain;
  plain.reserve(raw.size());
  for (size_t at = 0; at < raw.size(); at += raw[at] == '"' ? 2 : 1) plain += raw[at];
  return plain;
}

bool CsvRecord::is_blank() const {
  return std::ranges::all_of(fields,
                             [](const CsvField& each) { return trimmed(each.raw).empty(); });
}

bool split_record(std::string_view text, bool is_whole, const CsvDialect& dialect,
                  CsvRecord& record) {
  record.fields.clear();
  record.fault = CsvRecord::Fault::kNone;
  for (size_t at = 0;; ++at) {
    while (dialect.padded && at < text.size() && text[at] == ' ') ++at;
    const size_t start = at;
    std::optional<CsvField> field;
    if (dialect.quotes && record.fault == CsvRecord::Fault::kNone &&
        text.substr(at).starts_with('"')) {
      const size_t close = closing_quote(text, start);
      if (close == std::string_view::npos) {
        if (!is_whole) return false;
        record.fault = CsvRecord::Fault::kUnclosedQuote;
      } else {
        at = plain_field_end(text, close + 1, dialect.delimiter);
        if (at == text.size() && !is_whole) return false;
        if (trimmed(text.substr(close + 1, at - close - 1)).empty()) {
          field = {text.substr(start + 1, close - start - 1), true};
        } else {
          record.fault = CsvRecord::Fault::kTextAfterQuote;
        }
      }
    }
    if (!field) {
      const bool is_last = record.fields.size() == kMostCsvFields;
      at = plain_field_end(text, start, is_last ? '\n' : dialect.delimiter);
      field = {text.substr(start, at - start), false};
    }
    record.fields.push_back(*field);
    if (at == text.size() || text[at] != dialect.delimiter) {
      record.raw = text.substr(0, at);
      return at < text.size() || is_whole;
    }
  }
}

}  // namespace feedline::dataset
