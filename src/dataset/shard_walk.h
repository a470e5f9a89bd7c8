#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "dataset/shard_sample.h"
#include "io/inflater.h"

namespace feedline::dataset {

struct WalkedSample {
  ShardSample headers;
  // By where they start in the tar.
  std::map<uint64_t, Buffer> contents;
};

// One pass through a shard that has no index. After an error it is of no more use.
class ShardWalk {
 public:
  using Wanted = std::function<bool(const SampleMember&)>;

  // `check` is called often, and may throw.
  ShardWalk(std::shared_ptr<const io::Object> file, std::function<void()> check);
  ShardWalk(const ShardWalk&) = delete;
  ShardWalk& operator=(const ShardWalk&) = delete;

  [[nodiscard]] bool at_end() const { return next_member_ == nullptr; }
  // Requires !at_end(). It has the contents of the members that are wanted, but for
  // links and those past kMostMediaBytes.
  WalkedSample next(const Wanted& wanted);
  // How much of the file lies before the next sample.
  [[nodiscard]] uint64_t stored_offset() const;

 private:
  void find_member();

  std::shared_ptr<const io::Object> file_;
  std::function<void()> check_;
  std::unique_ptr<io::Inflater> inflater_;
  io::Window window_;
  TarWalker walker_;
  // Its header has been read, and its content has not.
  const TarMember* next_member_ = nullptr;
  MemberName next_name_;
};

}  // namespace feedline::dataset
