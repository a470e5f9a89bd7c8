#include "store/signature.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "store/sha256.h"

namespace feedline::store {
namespace {

std::string in_hex(std::string_view bytes) {
  std::string text;
  for (const uint8_t byte : bytes) append_hexadecimal(text, byte);
  return text;
}

}  // namespace

std::vector<std::string> signed_headers(std::string_view method, const Address& address,
                                        std::time_t now) {
  constexpr const char* kPayload = "UNSIGNED-PAYLOAD";
  const Account& account = *address.account;
  std::tm parts{};
  std::array<char, 32> digits{};
  const std::string time(digits.data(), std::strftime(digits.data(), digits.size(),
                                                      "%Y%m%dT%H%M%SZ", ::gmtime_r(&now, &parts)));

  const std::string& url = address.url;
  const size_t host_start = url.find("://") + 3;
  const size_t path_start = url.find('/', host_start);
  const size_t path_end = std::min(url.find('?'), url.size());
  std::string host = url.substr(host_start, path_start - host_start);
  if (host.ends_with(url.starts_with("https") ? ":443" : ":80")) host.resize(host.rfind(':'));
  // In the order of their names.
  std::vector<std::pair<std::string, std::string>> headers{
      {"host", host}, {"x-amz-content-sha256", kPayload}, {"x-amz-date", time}};
  if (address.requester_pays) headers.emplace_back("x-amz-request-payer", "requester");
  if (!account.session_token.empty())
    headers.emplace_back("x-amz-security-token", account.session_token);

  std::string request = std::string(method) + "\n" + url.substr(path_start, path_end - path_start) +
                        "\n" + url.substr(std::min(path_end + 1, url.size())) + "\n";
  std::string names;
  std::vector<std::string> lines;
  for (const auto& [name, value] : headers) {
    request.append(name).append(":").append(value).append("\n");
    names.append(names.empty() ? "" : ";").append(name);
    lines.push_back(std::string(name).append(": ").append(value));
  }
  request += "\n" + names + "\n" + kPayload;

  std::string key = "AWS4" + account.secret_key;
  std::string scope;
  for (const std::string& part :
       {time.substr(0, 8), address.region, std::string("s3"), std::string("aws4_request")}) {
    key = hmac_sha256(key, part);
    scope.append(scope.empty() ? "" : "/").append(part);
  }
  const std::string signature = in_hex(hmac_sha256(
      key, "AWS4-HMAC-SHA256\n" + time + "\n" + scope + "\n" + in_hex(sha256(request))));
  lines.push_back("Authorization: AWS4-HMAC-SHA256 Credential=" + account.access_key + "/" + scope +
                  ", SignedHeaders=" + names + ", Signature=" + signature);
  return lines;
}

}  // namespace feedline::store
