#include "store/aws.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "io/url.h"

namespace feedline::store {
namespace {

AccountFinder& account_finder() {
  static auto* const finder = new AccountFinder;
  return *finder;
}

// A certificate for *.s3.amazonaws.com does not cover a name with a dot.
bool fits_a_host_name(const std::string& bucket) {
  const bool is_plain = std::ranges::all_of(bucket, [](char each) {
    return (each >= 'a' && each <= 'z') || (each >= '0' && each <= '9') || each == '-';
  });
  return is_plain && bucket.size() >= 3 && bucket.size() <= 63 && !bucket.starts_with('-') &&
         !bucket.ends_with('-');
}

std::string amazons_endpoint(const std::string& region) {
  // The partitions that have a domain of their own, by the start of their regions' names.
  constexpr std::array<std::pair<std::string_view, const char*>, 6> kDomains{{
      {"cn-", "amazonaws.com.cn"},
      {"eusc-", "amazonaws.eu"},
      {"us-iso-", "c2s.ic.gov"},
      {"us-isob-", "sc2s.sgov.gov"},
      {"eu-isoe-", "cloud.adc-e.uk"},
      {"us-isof-", "csp.hci.ic.gov"},
  }};
  const auto* const found =
      std::ranges::find_if(kDomains, [&](auto& each) { return region.starts_with(each.first); });
  return "https://s3." + region + "." + (found == kDomains.end() ? "amazonaws.com" : found->second);
}

}  // namespace

std::string bucket_url(const Account& account, const std::string& region,
                       const std::string& bucket) {
  std::string url = account.endpoint.empty() ? amazons_endpoint(region) : account.endpoint;
  if (!account.virtual_hosts || !fits_a_host_name(bucket)) return url + "/" + bucket;
  return url.insert(url.find("://") + 3, bucket + ".");
}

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
  return {bucket_url(*account_, region, name.bucket) + "/" + io::percent_encoded(name.key, "/") +
              (query.empty() ? "" : "?" + query),
          account_, region, clock_behind_s_};
}

void AwsSession::expired(const std::shared_ptr<const Account>& account) {
  const std::scoped_lock lock(mutex_);
  expired_ = expired_ || account == account_;
}

void AwsSession::moved(const std::string& bucket, const std::string& region) {
  const std::scoped_lock lock(mutex_);
  regions_[bucket] = region;
}

void AwsSession::set_clock_behind_s(int64_t behind_s) {
  const std::scoped_lock lock(mutex_);
  clock_behind_s_ = behind_s;
}

}  // namespace feedline::store
