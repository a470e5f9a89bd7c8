#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataset/source.h"
#include "scan/sample.h"

namespace feedline::scan {

// Where the parts of a sample are.
struct Layout {
  // Whether the parts are members of shards, and not columns. All members are then read.
  bool of_members = false;
  // The columns that hold media, or the endings of such members, as in ".jpg".
  std::vector<std::string> media;
  // For each of those columns, what its media's stems start with.
  std::vector<std::string> stems;
  // The columns that are read as they are. A media column that holds paths is among them.
  std::vector<std::string> values;
  // Whether a row may lack a column altogether, as in JSON.
  bool is_ragged = false;
  // Where relative paths start, ending in a slash. None if only the source knows.
  std::optional<std::string> root;
  // Those of images and videos, with no dot.
  std::vector<std::string> extensions;
};

// Reads all of a sample, from any kind of source. A part that cannot be read is one of the sample's
// faults, and keeps no other from being read. Thread-safe.
class SampleReader {
 public:
  SampleReader(const dataset::Source& source, Layout layout, uint64_t places);

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  // Whether reads wait for a network, so that many should be under way at once.
  [[nodiscard]] bool is_far() const;
  // Makes reads that wait fail, now and from now on.
  void cancel() const;

  // With its key and values. Only a shard's sample has its media yet.
  [[nodiscard]] Sample begin(uint64_t number) const;
  void add_media(Sample& sample) const;
  // Where its media are, without a look at them. Empty unless all are files at known paths.
  [[nodiscard]] std::vector<std::string> paths_of(const Sample& sample) const;

 private:
  void read_members(Sample& sample) const;
  void read_values(Sample& sample) const;
  [[nodiscard]] bool lacks(const Sample& sample, const std::string& column) const;
  [[nodiscard]] std::string extension_of(const std::string& origin) const;

  Layout layout_;
  uint64_t size_;
  // The key, and then the values or the list of members.
  std::unique_ptr<dataset::Reader> together_;
  // For a ragged table: the same, one by one.
  std::vector<std::unique_ptr<dataset::Reader>> singly_;
  std::vector<std::unique_ptr<dataset::Reader>> media_;
};

// Sets the header of each medium that is a plain image.
void recognise(Sample& sample, Check check, int64_t most_pixels);

}  // namespace feedline::scan
