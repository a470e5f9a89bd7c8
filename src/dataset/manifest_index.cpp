#include "dataset/manifest_index.h"

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "dataset/columns.h"
#include "dataset/csv_rows.h"
#include "dataset/json_rows.h"

namespace feedline::dataset {
namespace {

constexpr size_t kWaitingBytes = size_t{8} << 20;
constexpr size_t kWaitingRows = size_t{1} << 16;
constexpr size_t kRowsPerTask = 2048;

// The suffix decides only where the text could be either.
std::string manifest_suffix(const std::string& path) {
  std::string lower = lower_case(path);
  if (lower.ends_with(".gz")) lower.resize(lower.size() - 3);
  return lower.substr(lower.rfind('.') + 1);
}

bool starts_as_json(std::string_view text) {
  text = trimmed(text);
  if (!text.starts_with('[') && !text.starts_with('{')) return false;
  return trimmed(text.substr(1)).find_first_of("{}[]\"") == 0;
}

ManifestRoot index_rows(const io::Object& file, const ManifestOptions& options, IndexBuild& build) {
  ManifestText text(file, options.encoding, build.crew());
  const std::string suffix = manifest_suffix(file.name());
  const bool is_lines = suffix == "jsonl" || suffix == "ndjson";
  if (!is_lines && suffix != "json" && !starts_as_json(text.rest())) {
    return index_csv(text, options, suffix == "tsv" ? '\t' : ',', build);
  }
  if (!options.columns.empty() || options.delimiter || options.quotes) {
    throw BadData(file.name() + " is JSON, and `columns`, `delimiter` and `quotes` are for CSV");
  }
  return index_json(text, is_lines, build);
}

}  // namespace

std::string row_fingerprint(uint64_t row_digest) {
  return std::string(text_of(bytes_of_value(row_digest).first(4)));
}

void note_column(std::string_view name, std::vector<std::string>& names) {
  if (names.size() < kMostColumns && std::ranges::find(names, name) == names.end()) {
    names.emplace_back(name);
  }
}

RowWriter::RowWriter(const ManifestText& text, IndexBuild& build, Check check)
    : text_(&text), crew_(&build.crew()), check_(std::move(check)), entries_(build.out()) {}

void RowWriter::add(size_t size) {
  if (text_->line() > UINT32_MAX) {
    throw BadData(text_->name() + " is past the limit of 2^32 lines. Split it, and mix the parts");
  }
  const Entry entry{
      text_->offset(), static_cast<uint32_t>(size), static_cast<uint32_t>(text_->line()), {}};
  waiting_.push_back({entry, waiting_text_.size()});
  waiting_text_ += text_->rest().substr(0, size);
  if (waiting_text_.size() >= kWaitingBytes || waiting_.size() >= kWaitingRows) flush();
}

void RowWriter::flush() {
  std::vector<std::vector<std::string>> names(divide_up(waiting_.size(), kRowsPerTask));
  crew_->run(names.size(), [&](size_t task) {
    const auto rest = std::span(waiting_).subspan(task * kRowsPerTask);
    for (Waiting& row : rest.first(std::min(rest.size(), kRowsPerTask))) {
      row.entry.text = std::string_view(waiting_text_).substr(row.start, row.entry.size);
      check_(row.entry.text, row.entry.tag, names[task]);
      row.digest = digest(bytes_of(row.entry.text));
    }
  });
  for (const std::vector<std::string>& found : names) {
    for (const std::string& name : found) note_column(name, names_);
  }
  for (const Waiting& row : waiting_) {
    digest_ = digest(bytes_of_value(row.digest), digest_);
    const std::string fingerprint = row_fingerprint(row.digest);
    Entry entry = row.entry;
    if (text_->is_as_stored()) entry.text = fingerprint;
    entries_.add(entry);
  }
  waiting_.clear();
  waiting_text_.clear();
}

std::vector<std::string> RowWriter::finish(ManifestRoot& root) {
  flush();
  root.rows = entries_.finish_table();
  root.digest = digest_;
  root.holds_rows = !text_->is_as_stored();
  return std::move(names_);
}

ManifestRoot index_manifest(const io::Object& file, const ManifestOptions& options,
                            IndexBuild& build) {
  const uint64_t size_before = build.out().size();
  try {
    return index_rows(file, options, build);
  } catch (const QuotesAreText&) {
    build.out().rewind(size_before);
    ManifestOptions plain = options;
    plain.delimiter = '\t';
    plain.quotes = false;
    return index_rows(file, plain, build);
  }
}

}  // namespace feedline::dataset
