#include "store/verdict.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <optional>

namespace feedline::store {
namespace {

using enum Verdict::Action;

constexpr const char* kCheckTheStore =
    "Check the store and the network, or give fl.Storage more retries";

Verdict judge_network(const Ending& ending) {
  if (ending.tunnel_status >= 300) {
    return {ending.tunnel_status >= 500 ? kRetryUnreached : kFail,
            "The proxy refused a tunnel, with HTTP status " + std::to_string(ending.tunnel_status),
            "Check https_proxy and no_proxy"};
  }
  // Of a malformed URL or a redirect, libcurl's own words may repeat a part.
  const std::string plain = libcurl().easy_strerror(ending.code);
  switch (ending.code) {
    case CURLE_OK:
    case CURLE_WRITE_ERROR:
      return {kRetry, "The answer ended before its last byte", kCheckTheStore};
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
      return {kRetryUnreached, plain, "Check the address, the endpoint and any proxy"};
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_WEIRD_SERVER_REPLY:
      return {kRetryUnreached, ending.detail, "Check the address, and that the server runs"};
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return {kFail, "The server's TLS certificate is not trusted (" + ending.detail + ")",
              "Name its authority's certificate in ca_file of fl.Storage, or in AWS_CA_BUNDLE"};
    case CURLE_UNSUPPORTED_PROTOCOL:
      return {kFail, "The server does not speak HTTP, or redirects to a less secure protocol",
              "Check the address"};
    case CURLE_URL_MALFORMAT:
    case CURLE_TOO_MANY_REDIRECTS:
    case CURLE_BAD_FUNCTION_ARGUMENT:
    case CURLE_NOT_BUILT_IN:
      return {kFail, plain, "Check the address"};
    default:
      return {kRetry, "The transfer broke off (" + ending.detail + ")", kCheckTheStore};
  }
}

constexpr const char* kCheckTheCredentials =
    "Check the AWS credentials, and that they may read and list this bucket";
constexpr const char* kCheckTheAccount = "Check the standing of the AWS account";

// Codes of S3 that say more than their status does. None of them means that an object is missing.
struct KnownCode {
  std::string_view code;
  Verdict::Action action;
  const char* remedy;
};
constexpr std::array<KnownCode, 13> kKnownCodes{{
    {"ExpiredToken", kRenewCredentials, "Renew the AWS credentials"},
    {"TokenRefreshRequired", kRenewCredentials, "Renew the AWS credentials"},
    {"InvalidAccessKeyId", kFail, kCheckTheCredentials},
    {"InvalidSecurity", kFail, kCheckTheCredentials},
    {"InvalidToken", kFail, kCheckTheCredentials},
    {"SignatureDoesNotMatch", kFail, kCheckTheCredentials},
    {"AccountProblem", kFail, kCheckTheAccount},
    {"AllAccessDisabled", kFail, kCheckTheAccount},
    {"InvalidPayer", kFail, kCheckTheAccount},
    {"NotSignedUp", kFail, kCheckTheAccount},
    {"InvalidObjectState", kFail, "It is archived: restore it with `aws s3api restore-object`"},
    {"RequestTimeTooSkewed", kFail, "Set this machine's clock"},
    {"OperationAborted", kRetry, kCheckTheStore},
}};

std::string region_named(const Ending& ending) {
  const std::string& region = ending.head.bucket_region;
  return region.empty() ? error_word(ending.body, "Region") : region;
}

// None for an answer that any web server might give.
std::optional<Verdict> judge_s3(const Ending& ending, const Address& address,
                                const std::string& code, const std::string& cause) {
  const int status = ending.head.status;
  const std::string region = region_named(ending);
  if (!region.empty() && region != address.region && status < 500) {
    return Verdict{kChangeRegion, cause, "Set AWS_REGION to the bucket's region", region};
  }
  // The place that it names is not followed, since the token would go there.
  if (status == 302 || status == 307) {
    return Verdict{kRetryUnreached, cause, "Check the endpoint and the region"};
  }
  const auto* const known = std::ranges::find(kKnownCodes, code, &KnownCode::code);
  if (known == kKnownCodes.end()) return std::nullopt;
  if (code == "RequestTimeTooSkewed") {
    if (const std::time_t theirs = libcurl().getdate(ending.head.date.c_str(), nullptr); theirs > 0)
      return Verdict{kShiftClock, cause, known->remedy, {}, theirs - std::time(nullptr)};
  }
  return Verdict{known->action, cause, known->remedy};
}

std::string remedy_for_denial(const Address& address) {
  if (!address.account) return "Check the permissions, and whether a signed URL has expired";
  if (address.account->access_key.empty()) {
    return "No AWS credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
           "AWS_PROFILE";
  }
  if (address.requester_pays) return kCheckTheCredentials;
  return std::string(kCheckTheCredentials) +
         ". If its readers pay, give fl.Storage requester_pays=True";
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
    if (std::optional<Verdict> verdict = judge_s3(ending, address, code, cause)) return *verdict;
  }
  constexpr std::array kLasting{501, 505, 507};
  if (status == 408 || status == 429 || code == "RequestTimeout" ||
      (status >= 500 && std::ranges::count(kLasting, status) == 0)) {
    const bool busy = status == 429 || status == 503;
    return {kRetry, cause,
            busy ? "Give fl.Storage less concurrency or more retries" : kCheckTheStore};
  }
  if (status == 404 || status == 410) {
    return {kRefuse, "It does not exist. " + cause, "Check the address"};
  }
  if (status == 401 || status == 403) {
    // A signed URL gets S3's codes too.
    const bool wrong_key = code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch";
    return {wrong_key ? kFail : kRefuse, "Access is denied. " + cause, remedy_for_denial(address)};
  }
  return {kFail, cause, "Check the address, and for S3 the endpoint and the region"};
}

bool withholds_region(const Ending& ending) {
  const int status = ending.head.status;
  const bool is_elsewhere = status == 301 || status == 302 || status == 307 ||
                            error_word(ending.body, "Code") == "IllegalLocationConstraintException";
  return is_elsewhere && region_named(ending).empty();
}

}  // namespace feedline::store
