#pragma once

#include <array>
#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "io/object.h"
#include "store/aws.h"
#include "store/channel.h"
#include "store/download.h"
#include "store/meter.h"

namespace feedline::store {

enum class Method : uint8_t { kGet, kPut, kDelete, kHead };

// What every attempt at one request has in common.
struct Call {
  Method method = Method::kGet;
  Address address;
  std::string ca_file;
  // For kGet.
  Download* download = nullptr;
  bool may_be_dead = false;
  // For kPut.
  const io::Object* content = nullptr;
};

// How a transfer has ended.
struct Ending {
  CURLcode code = CURLE_OK;
  // libcurl's own words for the code.
  std::string detail;
  Head head;
  // The start of it, for a status that brings no data.
  std::string body;
  // A proxy's answer to the request for a tunnel, or 0.
  long tunnel_status = 0;
};

// One HTTP request on a channel, which must outlive it, as must the call.
class Transfer {
 public:
  Transfer(const Channel& channel, const Call& call, Meter& meter);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  [[nodiscard]] const CURL* handle() const { return easy_.get(); }
  // When a byte last moved.
  [[nodiscard]] Clock::time_point active() const { return active_; }
  // Throws what the download has thrown meanwhile.
  Ending finish(CURLcode code);

 private:
  struct Closer {
    void operator()(CURL* easy) const { libcurl().easy_cleanup(easy); }
    void operator()(curl_slist* list) const { libcurl().slist_free_all(list); }
  };

  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_.easy_setopt(easy_.get(), option, value);
  }
  void add_header(const std::string& line);
  void set_route();
  void set_method();
  // No exception may cross libcurl.
  template <size_t (Transfer::*Member)(std::span<uint8_t>)>
  static size_t callback(char* data, size_t size, size_t count, void* self);
  size_t take_header(std::span<uint8_t> line);
  size_t take_body(std::span<uint8_t> bytes);
  size_t give_content(std::span<uint8_t> into);
  // The pen, if the response is one that brings the object.
  Download::Pen* pen();

  const Libcurl& curl_ = libcurl();
  const Channel* channel_;
  const Call* call_;
  Meter* meter_;
  std::unique_ptr<curl_slist, Closer> headers_;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  std::unique_ptr<CURL, Closer> easy_;
  Ending ending_;
  std::optional<Download::Pen> pen_;
  uint64_t sent_bytes_ = 0;
  Clock::time_point active_ = Clock::now();
  std::exception_ptr fault_;
};

}  // namespace feedline::store
