#include "dataset/shard_sample.h"

#include <algorithm>

#include "base/text.h"
#include "dataset/video_cells.h"

namespace feedline::dataset {
namespace {

Cell::Type member_type(std::string_view extension) {
  const std::string_view last = extension.substr(extension.rfind('.') + 1);
  if (last == "txt" || last == "text" || last == "transcript") return Cell::Type::kString;
  if (last == "json" || last == "jsn") return Cell::Type::kJson;
  for (const char* number : {"cls", "cls2", "class", "count", "index", "inx", "id"}) {
    if (last == number) return Cell::Type::kUntyped;
  }
  return Cell::Type::kBytes;
}

// The places in `members` of those that make the selector's cell.
std::vector<size_t> chosen_members(const Selector& selector,
                                   const std::vector<SampleMember>& members) {
  std::vector<size_t> chosen;
  size_t best_rank = SIZE_MAX;
  for (size_t place = 0; place < members.size(); ++place) {
    const auto rank = selector.rank(members[place].extension);
    if (!rank || (!selector.is_pattern() && *rank > best_rank)) continue;
    if (!selector.is_pattern() && *rank < best_rank) chosen.clear();
    best_rank = *rank;
    chosen.push_back(place);
  }
  std::vector<std::string> names;
  if (chosen.empty()) {
    for (const SampleMember& member : members) names.push_back(member.extension);
    throw BadData(no_such_member("The sample", selector, names));
  }
  for (const size_t place : chosen) names.push_back(members[place].extension);
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    throw BadData("The sample has more than one member " + in_quotes(*twice) +
                  ". Give each sample its own key, and pack the shard again");
  }
  return chosen;
}

Cell cell_of_members(const Selector& selector, const std::vector<SampleMember>& members,
                     const std::string& shard_name, const MemberContent& content) {
  Cell list{Cell::Type::kList, {}, {}, {}};
  std::vector<size_t> chosen = chosen_members(selector, members);
  // tar stores a folder's files in any order.
  if (selector.column().video) {
    std::ranges::stable_sort(chosen, naturally_before,
                             [&](size_t place) { return std::string_view(members[place].name); });
  }
  for (const size_t place : chosen) {
    const SampleMember& member = members[place];
    Cell& cell = list.items.emplace_back(content(member, selector, shard_name + ":" + member.name));
    if (!selector.media()) cell.type = member_type(member.extension);
  }
  return std::move(selector.is_pattern() ? list : list.items.front());
}

}  // namespace

void ShardSample::add(const TarMember& member, const MemberName& name) {
  if (members.empty()) key = name.key;
  members.push_back({member.name, lower_case(name.extension), member.data, member.size,
                     member.kind == TarMember::Kind::kHardLink});
}

ShardSample sample_between(io::Window& window, const std::string& name, uint64_t start,
                           uint64_t end) {
  ShardSample sample;
  TarWalker walker(window, name, start);
  while (walker.offset() < end) {
    const TarMember* const member = walker.next();
    if (member == nullptr) io::fail_as_changed(name);
    const auto part = sample_part(*member);
    if (!part) continue;
    sample.add(*member, *part);
    if (part->key != sample.key) io::fail_as_changed(name);
  }
  return sample;
}

std::vector<Cell> cells_of_sample(const ShardSample& sample, const std::string& shard_name,
                                  const std::vector<Selector>& selectors,
                                  const MemberContent& content) {
  std::vector<Cell> cells;
  cells.reserve(selectors.size());
  for (const Selector& selector : selectors) {
    cells.push_back(selector.is_key()
                        ? text_cell(Cell::Type::kString, sample.key)
                        : cell_of_members(selector, sample.members, shard_name, content));
  }
  return cells;
}

ShardLink content_of_member(const SampleMember& member, std::span<const ShardLink> links,
                            const std::string& origin) {
  if (!member.is_link) return {0, member.data, member.size};
  const auto link = std::ranges::lower_bound(links, member.data, {}, &ShardLink::link);
  if (link == links.end() || link->link != member.data) {
    throw BadData(origin +
                  " is a hard link to a file that the shard lacks. Pack it again "
                  "with `tar --hard-dereference`");
  }
  return *link;
}

std::string no_such_member(const std::string& holder, const Selector& selector,
                           std::span<const std::string> extensions) {
  std::string message = no_such_column(holder, selector.name(), extensions);
  for (const std::string& extension : extensions) {
    const std::string last = extension.substr(extension.rfind('.') + 1);
    if (!selector.rank(last)) continue;
    return message + ". A member's key ends at the first dot of its name, and all the rest, here " +
           in_quotes(extension) + ", is its column. Rename the members so that keys have no dot, " +
           "or ask for " + in_quotes("*." + last) + " to get a list";
  }
  return message;
}

}  // namespace feedline::dataset
