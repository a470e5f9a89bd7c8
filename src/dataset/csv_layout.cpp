#include "dataset/csv_layout.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <map>
#include <tuple>

#include "base/text.h"

namespace feedline::dataset {
namespace {

constexpr size_t kSampledRecords = 200;
constexpr size_t kMostTitleLines = 20;
constexpr size_t kMarkedFields = 64;

struct SampledRecord {
  size_t start = 0;
  size_t fields = 0;
  // Up to the last field that is not empty. A spreadsheet pads its title with delimiters.
  size_t filled = 0;
  bool is_data = false;
  // The fields that hold a media file's path, and those that read like the name of such a column.
  std::bitset<kMarkedFields> paths{};
  std::bitset<kMarkedFields> path_headings{};
  bool is_comment = false;
  bool follows_blank = false;
  // How the second field starts. Neither holds if it is empty or quoted.
  bool spaced = false;
  bool tight = false;
};

// Such as `image`, `file_name` or `ImgPath`.
bool is_path_heading(std::string_view field) {
  constexpr std::array kEndings = {"image", "img",  "photo", "picture",
                                   "video", "file", "name",  "path"};
  const std::string word = lower_case(trimmed(field));
  return word.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos &&
         std::ranges::any_of(kEndings, [&](const char* each) { return word.ends_with(each); });
}

std::vector<SampledRecord> sample_records(std::string_view head, size_t at, CsvDialect dialect,
                                          const ManifestOptions& options) {
  std::vector<SampledRecord> sampled;
  CsvRecord record;
  bool follows_blank = false;
  while (at < head.size() && sampled.size() < kSampledRecords) {
    split_record(head.substr(at), true, dialect, record);
    if (!record.is_blank()) {
      SampledRecord& each = sampled.emplace_back(SampledRecord{at, record.fields.size()});
      each.is_comment = record.raw.starts_with('#');
      each.follows_blank = follows_blank;
      if (each.fields > 1 && !record.fields[1].quoted && !record.fields[1].raw.empty()) {
        each.spaced = record.fields[1].raw.starts_with(' ');
        each.tight = !each.spaced;
      }
      for (size_t place = 0; place < record.fields.size(); ++place) {
        const CsvField& field = record.fields[place];
        if (!trimmed(field.raw).empty()) each.filled = place + 1;
        const bool is_path = names_media(field.raw, options);
        each.is_data = each.is_data || is_path;
        if (place >= kMarkedFields) continue;
        each.paths[place] = is_path;
        each.path_headings[place] = is_path_heading(field.raw);
      }
    }
    follows_blank = record.is_blank();
    at += record.raw.size();
    at += head.substr(at).starts_with("\r\n") ? 2 : 1;
  }
  return sampled;
}

size_t commonest_width(const std::vector<SampledRecord>& records) {
  std::map<size_t, size_t> counts;
  for (const SampledRecord& record : records) ++counts[record.fields];
  // Of widths that are as common, the greatest: a title is narrower than its table.
  size_t best = 0;
  for (const auto& [width, count] : counts) {
    if (best == 0 || count >= counts[best]) best = width;
  }
  return best;
}

// Data is never taken for a title, so a wrong choice shows as a missing column and drops no row.
size_t header_place(const std::vector<SampledRecord>& records) {
  const size_t first_data =
      std::ranges::find(records, true, &SampledRecord::is_data) - records.begin();
  const size_t end = std::min(first_data, kMostTitleLines);
  const size_t width = commonest_width(records);
  size_t filled = 0;
  for (const SampledRecord& record : records) {
    if (record.fields == width) filled = std::max(filled, record.filled);
  }
  const auto fits = [&](size_t place) {
    return records[place].fields >= filled && records[place].filled >= std::min<size_t>(filled, 2);
  };
  size_t place = 0;
  while (place < end && !fits(place)) ++place;
  if (place == end) {
    place = 0;
    while (place < end && records[place].filled < 2) ++place;
    return place == end ? 0 : place;
  }
  // A title can have the table's width by chance. A `#` or a blank row then sets it apart from the
  // line above the data, or only that line names the column of paths.
  if (first_data < records.size() && first_data == end && place + 1 < end && fits(end - 1)) {
    const bool set_apart = records[end - 1].follows_blank && !records[end].follows_blank;
    const auto heads_paths = [&](size_t at) {
      return (records[at].path_headings & records[end].paths).any();
    };
    if (set_apart || records[end - 2].is_comment || (heads_paths(end - 1) && !heads_paths(place)))
      return end - 1;
  }
  return place;
}

struct LayoutGuess {
  CsvLayout layout;
  // Whether the header has several names, how many more rows agree with it than not, and its width.
  std::tuple<bool, ptrdiff_t, size_t> merit;
};

LayoutGuess guess_layout(std::string_view head, size_t start, char delimiter,
                         const ManifestOptions& options) {
  CsvDialect dialect{delimiter, options.quotes.value_or(true), false};
  const bool has_header = options.columns.empty();
  auto records = sample_records(head, start, dialect, options);
  if (records.empty()) return {{dialect, start}, {}};
  // Spaces are layout if one follows the first delimiter of the header and of nearly every row.
  const auto rows = std::span(records).subspan(has_header ? header_place(records) : 0);
  if (has_header && delimiter != '\t' && rows[0].spaced &&
      std::ranges::count(rows, true, &SampledRecord::spaced) >
          10 * std::ranges::count(rows, true, &SampledRecord::tight)) {
    dialect.padded = true;
    records = sample_records(head, start, dialect, options);
    if (records.empty()) return {{dialect, start}, {}};
  }
  const size_t place = has_header ? header_place(records) : 0;
  const size_t width = has_header ? records[place].filled : options.columns.size();
  const auto agreeing = std::ranges::count_if(std::span(records).subspan(place), [&](auto& record) {
    return record.filled <= width && width <= record.fields;
  });
  // A delimiter that only one line holds belongs to a title, unless that line is the header.
  const bool splits = width > 1 && (agreeing > 1 || place == 0) && agreeing > 0;
  return {{dialect, records[place].start}, {splits, (2 * agreeing) - std::ssize(records), width}};
}

// Excel's first line, `sep=;`.
std::optional<char> declared_delimiter(std::string_view line) {
  if (line.starts_with('"')) line.remove_prefix(1);
  if (line.size() < 5 || lower_case(line.substr(0, 4)) != "sep=" || line[4] == '"' ||
      line.find_first_not_of(std::string{line[4], '"', ' '}, 5) != std::string_view::npos) {
    return std::nullopt;
  }
  return line[4];
}

}  // namespace

bool names_media(std::string_view field, const ManifestOptions& options) {
  field = trimmed(field.substr(0, field.find('?')));
  const size_t dot = field.rfind('.');
  return dot != std::string_view::npos &&
         std::ranges::count(options.media_extensions, lower_case(field.substr(dot))) > 0;
}

CsvLayout find_csv_layout(std::string_view head, const ManifestOptions& options, char usual) {
  const std::string_view first_line = head.substr(0, head.find_first_of("\r\n"));
  const std::optional<char> declared = declared_delimiter(first_line);
  const size_t start = declared ? first_line.size() : 0;
  if (const auto known = options.delimiter ? options.delimiter : declared) {
    return guess_layout(head, start, *known, options).layout;
  }
  LayoutGuess best = guess_layout(head, start, usual, options);
  for (const char delimiter : {'\t', ',', ';', '|'}) {
    const LayoutGuess guess = guess_layout(head, start, delimiter, options);
    if (std::get<0>(guess.merit) && guess.merit > best.merit) best = guess;
  }
  return best.layout;
}

}  // namespace feedline::dataset
