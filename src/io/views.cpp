#include "io/views.h"

#include <algorithm>
#include <utility>

#include "base/digest.h"

namespace feedline::io {
namespace {

class MemoryObject final : public Object {
 public:
  MemoryObject(Bytes bytes, std::shared_ptr<const void> owner, std::string name)
      : bytes_(bytes), owner_(std::move(owner)), name_(std::move(name)) {}

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] uint64_t size() const override { return bytes_.size(); }
  [[nodiscard]] size_t read_at(uint64_t offset, std::span<uint8_t> into) const override {
    if (offset >= bytes_.size()) return 0;
    const size_t count = std::min<uint64_t>(into.size(), bytes_.size() - offset);
    std::copy_n(bytes_.data() + offset, count, into.data());
    return count;
  }
  void expect(const Version& /*version*/) const override {}
  [[nodiscard]] std::string identity() const override {
    return std::to_string(digest(bytes_, 0)) + " of " + std::to_string(bytes_.size());
  }

 private:
  Bytes bytes_;
  std::shared_ptr<const void> owner_;
  std::string name_;
};

class PartObject final : public Object {
 public:
  PartObject(std::shared_ptr<const Object> whole, uint64_t offset, uint64_t size, std::string name)
      : whole_(std::move(whole)), offset_(offset), size_(size), name_(std::move(name)) {}

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] uint64_t size() const override { return size_; }
  [[nodiscard]] size_t read_at(uint64_t offset, std::span<uint8_t> into) const override {
    if (offset >= size_) return 0;
    return whole_->read_at(offset_ + offset,
                           into.first(std::min<uint64_t>(into.size(), size_ - offset)));
  }
  void expect(const Version& version) const override { whole_->expect(version); }
  [[nodiscard]] std::string identity() const override {
    const std::string whole = whole_->identity();
    return whole.empty() ? whole
                         : whole + " at " + std::to_string(offset_) + " " + std::to_string(size_);
  }

 private:
  std::shared_ptr<const Object> whole_;
  uint64_t offset_;
  uint64_t size_;
  std::string name_;
};

}  // namespace

std::shared_ptr<const Object> in_memory(Bytes bytes, std::shared_ptr<const void> owner,
                                        std::string name) {
  return std::make_shared<MemoryObject>(bytes, std::move(owner), std::move(name));
}

std::shared_ptr<const Object> in_memory(Buffer bytes, std::string name) {
  const auto owner = std::make_shared<const Buffer>(std::move(bytes));
  return in_memory(owner->bytes(), owner, std::move(name));
}

std::shared_ptr<const Object> part_of(std::shared_ptr<const Object> whole, uint64_t offset,
                                      uint64_t size, std::string name) {
  return std::make_shared<PartObject>(std::move(whole), offset, size, std::move(name));
}

}  // namespace feedline::io
