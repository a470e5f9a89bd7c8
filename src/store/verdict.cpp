#include "store/verdict.h"

#include <algorithm>
#include <array>

namespace feedline::store {
namespace {

using enum Verdict::Action;

constexpr const char* kCheckTheStore =
    "Check the store and the network, or give fl.Storage more retries";

Verdict judge_network(const Ending& ending) {
  // Of a malformed URL or a redirect, libcurl's own words may repeat a part.
  const std::string plain = libcurl().easy_strerror(ending.code);
  switch (ending.code) {
    case CURLE_OK:
    case CURLE_WRITE_ERROR:
      return {kRetry, "The answer ended before its last byte", kCheckTheStore, {}};
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
      return {kRetryUnreached, plain, "Check the address, the endpoint and any proxy", {}};
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_WEIRD_SERVER_REPLY:
      return {kRetryUnreached, ending.detail, "Check the address, and that the server runs", {}};
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return {kFail,
              "The server's TLS certificate is not trusted (" + ending.detail + ")",
              "Name its authority's certificate in ca_file of fl.Storage, or in AWS_CA_BUNDLE",
              {}};
    case CURLE_UNSUPPORTED_PROTOCOL:
      return {kFail,
              "The server does not speak HTTP, or redirects to a less secure protocol",
              "Check the address",
              {}};
    case CURLE_URL_MALFORMAT:
    case CURLE_TOO_MANY_REDIRECTS:
    case CURLE_BAD_FUNCTION_ARGUMENT:
    case CURLE_NOT_BUILT_IN:
      return {kFail, plain, "Check the address", {}};
    default:
      return {kRetry, "The transfer broke off (" + ending.detail + ")", kCheckTheStore, {}};
  }
}

std::string remedy_for_denial(const Address& address, const std::string& code) {
  if (!address.account) return "Check the permissions, and whether a signed URL has expired";
  if (code == "RequestTimeTooSkewed") return "Set this machine's clock";
  if (address.account->access_key.empty()) {
    return "No AWS credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
           "AWS_PROFILE";
  }
  return "Check the AWS credentials, and that they may read and list this bucket";
}

}  // namespace

Verdict judge(const Ending& ending, const Address& address) {
  const int status = ending.head.status;
  const bool redirect_failed = status / 100 == 3 && !address.account && ending.code != CURLE_OK;
  if (status < 300 || status == 416 || redirect_failed) return judge_network(ending);

  const std::string code = error_word(ending.body, "Code");
  const std::string cause = "The server answered with HTTP status " + std::to_string(status) +
                            (code.empty() ? "" : " (" + code + ")");
  if (address.account) {
    std::string region = ending.head.bucket_region;
    if (region.empty()) region = error_word(ending.body, "Region");
    if (!region.empty() && region != address.region && status < 500) {
      return {kChangeRegion, cause, "Set AWS_REGION to the bucket's region", region};
    }
    if (code == "ExpiredToken" || code == "TokenRefreshRequired") {
      return {kRenewCredentials, cause, "Renew the AWS credentials", {}};
    }
  }
  constexpr std::array kLasting{501, 505, 507};
  if (status == 408 || status == 429 || code == "RequestTimeout" ||
      (status >= 500 && std::ranges::count(kLasting, status) == 0)) {
    const bool busy = status == 429 || status == 503;
    return {kRetry,
            cause,
            busy ? "Give fl.Storage less concurrency or more retries" : kCheckTheStore,
            {}};
  }
  if (status == 404 || status == 410) {
    return {kRefuse, "It does not exist. " + cause, "Check the address", {}};
  }
  if (status == 401 || status == 403) {
    const bool wrong_key = code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch";
    return {wrong_key ? kFail : kRefuse,
            "Access is denied. " + cause,
            remedy_for_denial(address, code),
            {}};
  }
  return {kFail, cause, "Check the address, and for S3 the endpoint and the region", {}};
}

}  // namespace feedline::store
