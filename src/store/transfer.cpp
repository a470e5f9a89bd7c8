#include "store/transfer.h"

#include <fcntl.h>

#include <algorithm>
#include <new>
#include <utility>

#include "base/text.h"
#include "store/signature.h"

namespace feedline::store {
namespace {

constexpr size_t kMostErrorBytes = 4096;
// Each receive is a system call, and larger buffers than this are mapped afresh for each request.
constexpr long kReceiveBytes = 120 << 10;

// CURLOPT_QUICK_EXIT. libcurl has it from 7.87 on, and an older one refuses the number.
constexpr auto kLeaveTheResolver = static_cast<CURLoption>(CURLOPTTYPE_LONG + 322);

// A program that the job starts must not keep its connections open.
int close_on_exec(void* /*data*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  return CURL_SOCKOPT_OK;
}

}  // namespace

Transfer::Transfer(const Channel& channel, const Call& call, Meter& meter)
    : channel_(&channel), call_(&call), meter_(&meter), easy_(curl_.easy_init()) {
  if (!easy_) throw std::bad_alloc();
  set(CURLOPT_NOSIGNAL, 1L);
  // Otherwise a transfer cannot be ended until the system's search for its host has.
  set(kLeaveTheResolver, 1L);
  // A proxy's refusal must not pass for the server's.
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_ERRORBUFFER, detail_.data());
  set(CURLOPT_USERAGENT, "feedline");
  // Stores limit the rate of each connection, so requests do not share one.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_BUFFERSIZE, kReceiveBytes);
  set(CURLOPT_SOCKOPTFUNCTION, &close_on_exec);
  set(CURLOPT_HEADERFUNCTION, &callback<&Transfer::take_header>);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &callback<&Transfer::take_body>);
  set(CURLOPT_WRITEDATA, this);
  set_route();
  set_method();
  set(CURLOPT_HTTPHEADER, headers_.get());
  if (curl_.multi_add_handle(channel.multi(), easy_.get()) != CURLM_OK) throw std::bad_alloc();
  ++meter.requests;
}

Transfer::~Transfer() {
  long connections = 0;
  curl_.easy_getinfo(easy_.get(), CURLINFO_NUM_CONNECTS, &connections);
  meter_->connections += connections;
  curl_.multi_remove_handle(channel_->multi(), easy_.get());
}

void Transfer::add_header(const std::string& line) {
  curl_slist* const longer = curl_.slist_append(headers_.get(), line.c_str());
  if (longer == nullptr) throw std::bad_alloc();
  if (!headers_) headers_.reset(longer);
}

void Transfer::set_route() {
  const std::string& url = call_->address.url;
  const Account* const account = call_->address.account.get();
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  if (!call_->ca_file.empty()) set(CURLOPT_CAINFO, call_->ca_file.c_str());
  if (account == nullptr) {
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 8L);
    const bool secure = lower_case(url.substr(0, 6)) == "https:";
    set(CURLOPT_REDIR_PROTOCOLS_STR, secure ? "https" : "http,https");
    return;
  }
  set(CURLOPT_PATH_AS_IS, 1L);
  if (account->access_key.empty()) return;
  constexpr std::array kMethods{"GET", "PUT", "DELETE", "HEAD"};
  const char* const method = kMethods.at(static_cast<size_t>(call_->method));
  const std::time_t now = std::time(nullptr) + call_->address.clock_behind_s;
  for (const std::string& line : signed_headers(method, call_->address, now)) add_header(line);
}

void Transfer::set_method() {
  if (call_->method == Method::kDelete) {
    set(CURLOPT_CUSTOMREQUEST, "DELETE");
  } else if (call_->method == Method::kHead) {
    set(CURLOPT_NOBODY, 1L);
  } else if (call_->method == Method::kPut) {
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(call_->content->size()));
    set(CURLOPT_READFUNCTION, &callback<&Transfer::give_content>);
    set(CURLOPT_READDATA, this);
  } else if (const std::string range = call_->download->range(); !range.empty()) {
    set(CURLOPT_RANGE, range.c_str());
  }
}

template <size_t (Transfer::*Member)(std::span<uint8_t>)>
size_t Transfer::callback(char* data, size_t size, size_t count, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  transfer.active_ = Clock::now();
  try {
    return (transfer.*Member)({reinterpret_cast<uint8_t*>(data), size * count});
  } catch (...) {
    transfer.fault_ = std::current_exception();
    // It is no size that a callback is given, so it ends any transfer.
    return CURL_READFUNC_ABORT;
  }
}

size_t Transfer::take_header(std::span<uint8_t> line) {
  // A trailer must not change what the body was taken for.
  if (!pen_) ending_.head.add_line(text_of(line));
  return line.size();
}

size_t Transfer::take_body(std::span<uint8_t> bytes) {
  meter_->network_bytes += bytes.size();
  if (Download::Pen* const writer = pen()) {
    return call_->download->write(*writer, bytes) ? bytes.size() : 0;
  }
  ending_.body += text_of(bytes);
  return ending_.body.size() <= kMostErrorBytes ? bytes.size() : 0;
}

size_t Transfer::give_content(std::span<uint8_t> into) {
  const io::Object& content = *call_->content;
  into = into.first(std::min<uint64_t>(into.size(), content.size() - sent_bytes_));
  // The server would wait for the rest of what it was promised.
  if (content.read_at(sent_bytes_, into) < into.size()) io::fail_as_shortened(content.name());
  sent_bytes_ += into.size();
  return into.size();
}

Download::Pen* Transfer::pen() {
  const int status = ending_.head.status;
  if (call_->download == nullptr || (status != 200 && status != 206 && status != 416)) {
    return nullptr;
  }
  if (!pen_) pen_ = call_->download->begin(ending_.head);
  return &*pen_;
}

Ending Transfer::finish(CURLcode code) {
  if (fault_) std::rethrow_exception(fault_);
  if (const Download::Pen* const writer = code == CURLE_OK ? pen() : nullptr) {
    call_->download->end(*writer);
  }
  ending_.code = code;
  curl_.easy_getinfo(easy_.get(), CURLINFO_HTTP_CONNECTCODE, &ending_.tunnel_status);
  ending_.detail = detail_[0] != '\0' ? detail_.data() : curl_.easy_strerror(code);
  return std::move(ending_);
}

}  // namespace feedline::store
