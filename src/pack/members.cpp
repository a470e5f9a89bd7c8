#include "pack/members.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "dataset/columns.h"

namespace feedline::pack {
namespace {

using dataset::Cell;

constexpr const char* kSourceKey = "source_key";

void append_json_string(std::string& json, std::string_view text) {
  json += '"';
  for (const char each : text) {
    if (static_cast<uint8_t>(each) < 0x20) {
      append_hexadecimal(json += "\\u00", each);
    } else {
      if (each == '"' || each == '\\') json += '\\';
      json += each;
    }
  }
  json += '"';
}

// A CSV's field stays text: "007" is no number, and one column should have one type.
void append_json(std::string& json, const Cell& cell) {
  if (cell.type == Cell::Type::kNull) {
    json += "null";
  } else if (cell.type == Cell::Type::kJson) {
    json += cell.text();
  } else if (cell.type == Cell::Type::kList) {
    json += '[';
    for (const Cell& item : cell.items) {
      if (&item != cell.items.data()) json += ',';
      append_json(json, item);
    }
    json += ']';
  } else {
    append_json_string(json, cell.text());
  }
}

Member text_member(std::string extension, std::string_view text) {
  return {std::move(extension), dataset::text_cell(Cell::Type::kString, text)};
}

void add_caption_and_label(const scan::Sample& sample, const Naming& naming,
                           std::vector<Member>& members) {
  if (naming.caption) {
    const Cell* const caption = sample.value(*naming.caption);
    // Readers fail on a sample that lacks a member which the others have.
    members.push_back(text_member("txt", caption != nullptr ? caption->text() : ""));
  }
  if (const Cell* const label = naming.label ? sample.value(*naming.label) : nullptr) {
    // The webdataset library takes nothing but a whole number in this member.
    int64_t number = 0;
    if (parse_all(trimmed(label->text()), number))
      members.push_back(text_member("cls", std::to_string(number)));
  }
}

void add_row(scan::Sample& sample, const Naming& naming, std::vector<Member>& members) {
  std::string json;
  for (scan::Value& value : sample.values) {
    if (value.cell.type == Cell::Type::kBytes) {
      members.push_back({naming.stems.at(value.name) + ".bin", std::move(value.cell)});
      continue;
    }
    json += json.empty() ? '{' : ',';
    append_json_string(json, value.name);
    json += ':';
    append_json(json, value.cell);
  }
  if (!json.empty()) members.push_back(text_member("json", json + '}'));
}

std::string extension_for(const scan::Medium& medium) {
  std::string extension = medium.extension;
  if (extension.empty() && medium.header) {
    extension = medium.header->format == "JPEG" ? "jpg" : lower_case(medium.header->format);
  }
  return medium.stem.empty() ? extension : medium.stem + "." + extension;
}

void refuse_twins(const std::vector<Member>& members) {
  std::vector<std::string_view> names;
  names.reserve(members.size());
  for (const Member& member : members) names.push_back(member.extension);
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    throw BadData("The sample would have two members " + in_quotes(*twice) +
                  ". Rename one, or leave it out with --drop");
  }
}

}  // namespace

std::vector<Member> members_of(scan::Sample& sample, const Naming& naming) {
  std::vector<Member> members;
  members.reserve(sample.media.size() + sample.values.size() + 1);
  for (const auto& medium : sample.media)
    members.push_back({extension_for(*medium), std::move(medium->cell)});
  add_caption_and_label(sample, naming, members);
  if (naming.writes_json) add_row(sample, naming, members);
  if (naming.keeps_members) {
    for (scan::Value& value : sample.values) members.push_back({value.name, std::move(value.cell)});
  }
  // What is packed a second time keeps the key that it had at first.
  if (std::ranges::count(members, kSourceKey, &Member::extension) == 0)
    members.push_back(text_member(kSourceKey, sample.key));
  std::erase_if(members, [&](const Member& each) {
    return std::ranges::count(naming.dropped, each.extension) > 0;
  });
  refuse_twins(members);
  return members;
}

}  // namespace feedline::pack
