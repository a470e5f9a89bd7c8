#include "io/object.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "io/file.h"
#include "io/url.h"

namespace feedline::io {
namespace {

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
        ns_of(status.st_mtim) != version.modified_ns) {
      fail_as_changed(path_);
    }
  }

  [[nodiscard]] std::string identity() const override {
    struct stat status{};
    if (::fstat(file_.descriptor().number(), &status) != 0) return {};
    return std::to_string(status.st_dev) + " " + std::to_string(status.st_ino) + " " +
           std::to_string(status.st_size) + " " + std::to_string(ns_of(status.st_ctim));
  }

 private:
  std::string path_;
  File file_;
};

}  // namespace

std::unique_ptr<Object> open_object(const std::string& location) {
  return std::make_unique<LocalObject>(local_path(location));
}

std::optional<Version> version_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return Version{static_cast<uint64_t>(status.st_size), ns_of(status.st_mtim),
                 ns_of(status.st_ctim), status.st_ino};
}

void settle(const Version& version) {
  const int64_t tick_ns = version.changed_ns % kSecondNs == 0 ? kSecondNs : 1;
  while (true) {
    const int64_t now_ns = clock_ns(CLOCK_REALTIME_COARSE);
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

void fail_as_shortened(const std::string& name) {
  throw StorageError(name + ": It became shorter while it was read");
}

}  // namespace feedline::io
