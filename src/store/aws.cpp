#include "store/aws.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace feedline::store {
namespace {

AccountFinder& account_finder() {
  static auto* const finder = new AccountFinder;
  return *finder;
}

// A certificate for *.s3.amazonaws.com does not cover a name with a dot.
bool fits_a_host_name(const std::string& bucket) {
  return std::ranges::all_of(bucket, [](char each) {
    return (each >= 'a' && each <= 'z') || (each >= '0' && each <= '9') || each == '-';
  });
}

}  // namespace

void find_accounts_with(AccountFinder finder) {
  account_finder() = std::move(finder);
}

Address AwsSession::address(const std::string& endpoint, const S3Name& name,
                            const std::string& query) {
  const std::scoped_lock lock(mutex_);
  if (!account_ || expired_ || Seconds(Clock::now() - found_).count() > account_->valid_s) {
    if (!account_finder()) throw StorageError("Nothing has been set up to find AWS credentials");
    account_ = std::make_shared<const Account>(account_finder()(endpoint, expired_));
    found_ = Clock::now();
    expired_ = false;
  }
  const auto known = regions_.find(name.bucket);
  const std::string& region = known == regions_.end() ? account_->region : known->second;
  std::string url = account_->endpoint;
  if (url.empty()) {
    url = "https://s3." + region + ".amazonaws.com" + (region.starts_with("cn-") ? ".cn" : "");
  }
  if (account_->virtual_hosts && fits_a_host_name(name.bucket)) {
    url.insert(url.find("://") + 3, name.bucket + ".");
  } else {
    url += "/" + name.bucket;
  }
  url += "/" + percent_encoded(name.key, "/") + (query.empty() ? "" : "?" + query);
  return {url, account_, region};
}

void AwsSession::expired(const std::shared_ptr<const Account>& account) {
  const std::scoped_lock lock(mutex_);
  expired_ = expired_ || account == account_;
}

void AwsSession::moved(const std::string& bucket, const std::string& region) {
  const std::scoped_lock lock(mutex_);
  regions_[bucket] = region;
}

}  // namespace feedline::store
