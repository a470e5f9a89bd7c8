#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "store/location.h"
#include "store/meter.h"

namespace feedline::store {

// Where S3 is, and who asks.
struct Account {
  // Empty for Amazon's own.
  std::string endpoint;
  std::string region;
  // Whether the bucket is part of the host's name, where it can be.
  bool virtual_hosts = false;
  // With no key, requests are not signed.
  std::string access_key;
  std::string secret_key;
  std::string session_token;
  // It is asked for again after this long.
  double valid_s = 0;
};

// Gets a store's own endpoint, or "". With `renew`, the last answer has been refused as expired.
// Throws StorageError.
using AccountFinder = std::function<Account(const std::string& endpoint, bool renew)>;
// For the whole process. Call it once, before any thread reads from S3.
void find_accounts_with(AccountFinder finder);

// With no slash at its end.
std::string bucket_url(const Account& account, const std::string& region,
                       const std::string& bucket);

// Where one request goes.
struct Address {
  std::string url;
  // Null but for S3.
  std::shared_ptr<const Account> account;
  std::string region;
  // By how much this machine's clock is behind the store's, once the store has objected to it.
  int64_t clock_behind_s = 0;
  bool requester_pays = false;
};

// One store's account, and what its refusals have taught. Thread-safe.
class AwsSession {
 public:
  // `query` is escaped and sorted, as the signature needs it.
  Address address(const std::string& endpoint, const S3Name& name, const std::string& query);
  void expired(const std::shared_ptr<const Account>& account);
  void moved(const std::string& bucket, const std::string& region);
  void set_clock_behind_s(int64_t behind_s);

 private:
  std::mutex mutex_;
  std::shared_ptr<const Account> account_;
  Clock::time_point found_;
  bool expired_ = false;
  std::map<std::string, std::string> regions_;
  int64_t clock_behind_s_ = 0;
};

}  // namespace feedline::store
