#include "base/descriptor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace feedline {

void fail_at(const std::string& path, int error_number) {
  throw StorageError(path + ": " + std::generic_category().message(error_number));
}

Descriptor::Descriptor(std::filesystem::path path, int flags)
    : path_(std::move(path)), number_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (number_ < 0) fail(errno);
}

Descriptor::~Descriptor() {
  ::close(number_);
}

void Descriptor::fail(int error_number) const {
  fail_at(path_, error_number);
}

Mapping::Mapping(const Descriptor& file, size_t size, bool writable)
    : data_(static_cast<uint8_t*>(::mmap(nullptr, size, PROT_READ | (writable ? PROT_WRITE : 0),
                                         MAP_SHARED, file.number(), 0))),
      size_(size) {
  if (data_ == MAP_FAILED) file.fail(errno);
}

Mapping::~Mapping() {
  ::munmap(data_, size_);
}

}  // namespace feedline
