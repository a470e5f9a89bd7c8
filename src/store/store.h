#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/per_process.h"
#include "io/object.h"
#include "store/aws.h"
#include "store/download.h"
#include "store/hedging.h"
#include "store/meter.h"

namespace feedline::store {

struct Settings {
  // The most requests in flight, apart from hedges.
  size_t concurrency = 64;
  // After a first failure. One that has brought bytes starts the count again.
  uint32_t retries = 10;
  // How long a request may go without a byte.
  double timeout_s = 30;
  bool hedge = true;
  // These are empty for the default, and the cache is then off.
  std::string endpoint;
  std::string ca_file;
  std::string cache_folder;
  uint64_t cache_bytes = 0;
  // Whether requests to S3 agree to be charged for.
  bool requester_pays = false;
};

// Called ten times a second while a request waits. It ends the request by throwing.
using Check = std::function<void()>;

// The server has answered that there is no such object, or that it may not be read. S3 says the
// second for the first to those who may not list.
class Refused : public StorageError {
 public:
  using StorageError::StorageError;
};

struct Call;
struct Ending;
struct Verdict;

// Requests to S3 and to web servers, tried again and hedged. Each blocks its thread, and a failure
// is a StorageError that names the object, the cause and the remedy. Thread-safe and fork-safe.
class Store : public std::enable_shared_from_this<Store> {
 public:
  explicit Store(Settings settings = {}) : settings_(std::move(settings)) {}

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Meter& meter() { return meter_; }

  // The first reason for which the cache has stopped taking data, or "".
  [[nodiscard]] std::string cache_fault();
  void note_cache_fault(const std::string& cause);

  Fetched get(const std::string& location, const Want& want, const Check& check);
  // Its size is always known.
  Stamp stamp(const std::string& location, const Check& check);
  // These three are for S3. `query` is for the bucket of `location`, as in AwsSession::address.
  Buffer ask_bucket(const std::string& location, const std::string& query, const Check& check);
  void put(const std::string& location, const io::Object& content, const Check& check);
  void remove(const std::string& location, const Check& check);

 private:
  struct Process {
    AwsSession aws;
    std::mutex mutex;
    std::condition_variable freed;
    size_t in_flight = 0;
    std::string cache_fault;
  };
  class Turn;

  Address address(const std::string& location, const std::string& query);
  Address s3_address(const std::string& location, const S3Name& name, const std::string& query);
  // `bytes` is as for Hedging.
  void perform(const std::string& location, const std::string& query, Call call, uint64_t bytes,
               const Check& check);
  // As the bucket itself tells it, or "".
  std::string ask_region(const std::string& location, const Check& check);
  // Takes what a refusal has taught. False if it has taught nothing.
  bool learn(const Verdict& verdict, const std::string& location, const Address& address);
  // None if it has worked.
  std::optional<Ending> attempt(const Call& call, uint64_t bytes, const Check& check);

  Settings settings_;
  Meter meter_;
  Hedging hedging_;
  // Digests of those that have sent data, each at the place that it hashes to.
  std::array<std::atomic<uint64_t>, 1024> proven_hosts_{};
  PerProcess<Process> process_;
};

}  // namespace feedline::store
