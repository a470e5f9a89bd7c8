#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/columns.h"
#include "dataset/shard_index.h"

namespace feedline::dataset {

struct SampleMember {
  std::string name;
  // In lower case.
  std::string extension;
  uint64_t data = 0;
  uint64_t size = 0;
  bool is_link = false;
};

// The headers of one sample of a tar.
struct ShardSample {
  std::string key;
  std::vector<SampleMember> members;

  void add(const TarMember& member, const MemberName& name);
};

// The sample whose headers an index has placed between those offsets of the shard `name`.
ShardSample sample_between(io::Window& window, const std::string& name, uint64_t start,
                           uint64_t end);

// Makes the cell of a member, as kBytes or kUnread. It gets the member's name for errors.
using MemberContent = std::function<Cell(const SampleMember&, const Selector&, std::string origin)>;

// Throws BadData if the sample lacks a member, or has it twice.
std::vector<Cell> cells_of_sample(const ShardSample& sample, const std::string& shard_name,
                                  const std::vector<Selector>& selectors,
                                  const MemberContent& content);

// Where a member's bytes lie, also for a hard link. `links` are its shard's.
ShardLink content_of_member(const SampleMember& member, std::span<const ShardLink> links,
                            const std::string& origin);

// As no_such_column, and it explains the first-dot rule where that is the likely cause.
std::string no_such_member(const std::string& holder, const Selector& selector,
                           std::span<const std::string> extensions);

}  // namespace feedline::dataset
