#include "io/object.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <ctime>
#include <utility>

#include "base/error.h"
#include "io/file.h"

namespace feedline::io {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;

int64_t nanoseconds(const timespec& time) {
  // Unsigned, since a file may claim any year.
  return static_cast<int64_t>((static_cast<uint64_t>(time.tv_sec) * kSecondNs) + time.tv_nsec);
}

class LocalObject final : public Object {
 public:
  explicit LocalObject(std::string path) : path_(std::move(path)), file_(path_) {}

  [[nodiscard]] const std::string& name() const override { return path_; }
  [[nodiscard]] uint64_t size() const override { return file_.size(); }
  [[nodiscard]] size_t read_at(uint64_t offset, std::span<uint8_t> into) const override {
    return io::read_at(file_.descriptor(), offset, into);
  }

  // A `chmod` or a new hard link must not end a job, so the time of change is not compared.
  void expect(const Version& version) const override {
    struct stat status{};
    if (::fstat(file_.descriptor().number(), &status) != 0) file_.descriptor().fail(errno);
    if (std::cmp_not_equal(status.st_size, version.size) ||
        nanoseconds(status.st_mtim) != version.modified_ns) {
      fail_as_changed(path_);
    }
  }

  [[nodiscard]] std::string identity() const override {
    struct stat status{};
    if (::fstat(file_.descriptor().number(), &status) != 0) return {};
    return std::to_string(status.st_dev) + " " + std::to_string(status.st_ino) + " " +
           std::to_string(status.st_size) + " " + std::to_string(nanoseconds(status.st_ctim));
  }

 private:
  std::string path_;
  File file_;
};

std::string path_of_url(const std::string& url) {
  if (url.starts_with("file://")) {
    return percent_decoded(
        std::string_view(url).substr(url.starts_with("file://localhost/") ? 16 : 7));
  }
  // A command may hold a token, and a password any character.
  std::string shown = url.substr(0, url.find_first_of("?#"));
  if (url.starts_with("pipe:")) {
    shown = "pipe:...";
  } else if (url.find('@') != std::string::npos) {
    shown = url.substr(0, url.find(':')) + "://...";
  }
  throw StorageError(shown +
                     ": Feedline reads only files, s3:// and http(s)://. Copy or mount the data");
}

}  // namespace

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = 0;
    const bool escape =
        text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(&text[at + 1], &text[at + 2] + 1, byte, 16).ptr == &text[at + 2] + 1;
    decoded += escape ? static_cast<char>(byte) : text[at];
    if (escape) at += 2;
  }
  return decoded;
}

bool is_url(const std::string& location) {
  const auto end = std::ranges::find_if_not(location, [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '+' || each == '-' || each == '.';
  });
  return location.starts_with("pipe:") ||
         (end != location.begin() && std::string_view(end, location.end()).starts_with("://"));
}

std::string local_path(const std::string& location) {
  std::string path = is_url(location) ? path_of_url(location) : location;
  if (path.find('\0') != std::string::npos) {
    std::ranges::replace(path, '\0', '?');
    throw StorageError(path + ": A path cannot hold a null byte");
  }
  return path;
}

std::unique_ptr<Object> open_object(const std::string& location) {
  return std::make_unique<LocalObject>(local_path(location));
}

std::optional<Version> version_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return Version{static_cast<uint64_t>(status.st_size), nanoseconds(status.st_mtim),
                 nanoseconds(status.st_ctim), status.st_ino};
}

void settle(const Version& version) {
  const int64_t tick_ns = version.changed_ns % kSecondNs == 0 ? kSecondNs : 1;
  while (true) {
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
    const int64_t now_ns = nanoseconds(now);
    // A time well in the future comes from another machine's clock, and waiting proves nothing.
    if (version.changed_ns <= now_ns - tick_ns || version.changed_ns > now_ns + (kSecondNs / 20)) {
      return;
    }
    ::usleep(1000);
  }
}

void fail_as_changed(const std::string& name) {
  throw StorageError(name +
                     " has changed since it was indexed. Make the source again once nothing is "
                     "writing to the file");
}

}  // namespace feedline::io
