#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dataset/source.h"
#include "scan/header.h"

namespace feedline::scan {

// An image or a video: a file, a member of a shard, or bytes in a table.
struct Medium {
  explicit Medium(dataset::Cell content, std::string its_stem = {}, std::string its_extension = {})
      : cell(std::move(content)), stem(std::move(its_stem)), extension(std::move(its_extension)) {}
  Medium(const Medium&) = delete;
  Medium& operator=(const Medium&) = delete;

  // kBytes or kUnread.
  dataset::Cell cell;
  // What tells it from the sample's other media, such as "depth" or "0007". Empty for an only one.
  std::string stem;
  // In lower case. Empty if its name does not say what it is.
  std::string extension;
  // Set once it is known to be a plain image.
  std::optional<Header> header;
};

// A column of a table's row, or a member of a shard that is no medium.
struct Value {
  std::string name;
  dataset::Cell cell;
};

// Why a part of a sample could not be read.
struct Fault {
  std::string message;
  bool is_unreadable = false;

  bool operator==(const Fault&) const = default;
};

struct Sample {
  // Its cells cannot be copied, which a vector's type does not show.
  Sample() = default;
  Sample(Sample&&) = default;
  Sample& operator=(Sample&&) = default;

  uint64_t number = 0;
  std::string key;
  std::vector<std::shared_ptr<Medium>> media;
  std::vector<Value> values;
  std::vector<Fault> faults;

  // Null if the sample lacks it.
  [[nodiscard]] const dataset::Cell* value(const std::string& name) const {
    for (const Value& each : values) {
      if (each.name == name) return &each.cell;
    }
    return nullptr;
  }
};

}  // namespace feedline::scan
