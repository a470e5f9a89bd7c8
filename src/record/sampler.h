#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <thread>

namespace feedline::record {

// Watches a job from outside, on a thread that takes no signals, and writes kReading events to a
// new log of at most `most_bytes`. Throws StorageError if the log cannot be made. Any later failure
// costs readings and nothing else.
class Sampler {
 public:
  Sampler(const std::filesystem::path& path, uint32_t root_pid, size_t most_bytes);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  // Takes a last reading and closes the log. Any thread may call it, any number of times.
  void stop();

 private:
  class Watch;

  std::unique_ptr<Watch> watch_;
  std::mutex stopping_;
  std::thread thread_;
};

}  // namespace feedline::record
