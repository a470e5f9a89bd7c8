#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "pack/members.h"

namespace feedline::pack {

// Where a sample lies in the spool. All zeros for one that is not there. This layout is stored, so
// a change raises the format of the pack's record.
struct Place {
  uint64_t lane = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t digest = 0;
  // Of the files that it was made from.
  uint64_t stamp = 0;
};

// Samples as a shard will hold them, waiting on disk for their turn. Each lane appends to a file of
// its own, and a table says where every sample is. A sample's place is written after its bytes, so
// a kill loses only those in hand. Thread-safe, with one thread to a lane.
class Spool {
 public:
  // Takes up what `folder` holds already.
  Spool(std::filesystem::path folder, uint64_t samples);

  [[nodiscard]] Place place(uint64_t sample) const;
  // For each sample, and 0 for one that is not there.
  [[nodiscard]] std::vector<uint64_t> sizes() const;

  void add(uint64_t lane, uint64_t sample, const std::vector<Member>& members, uint64_t stamp);
  void forget(uint64_t sample);
  // Hands over its bytes piece by piece. False if they are not those that were added, as can be
  // after a loss of power.
  [[nodiscard]] bool read(const Place& place, const std::function<void(Bytes)>& take);
  // Gives the sample's room on the disk back, where the file system can.
  void release(const Place& place);
  // Makes all that was added survive a loss of power.
  void sync();

 private:
  const Descriptor& lane_file(uint64_t lane);
  void set_place(uint64_t sample, const Place& place);

  std::filesystem::path folder_;
  uint64_t samples_;
  Descriptor table_;
  std::mutex mutex_;
  std::map<uint64_t, std::unique_ptr<Descriptor>> lanes_;
};

}  // namespace feedline::pack
