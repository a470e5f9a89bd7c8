#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

#include "base/buffer.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/storable.h"
#include "dataset/crew.h"

namespace feedline::dataset {

// Raise it when the layout of any index changes, or the samples that the same data gives.
inline constexpr uint64_t kIndexFormat = 1;

// The cache could not be written. Another folder may do.
class CacheError : public StorageError {
 public:
  using StorageError::StorageError;
};

[[noreturn]] void fail_as_damaged_index();

// Some bytes of an index file.
struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// A finished index, mapped. It is a heap of arrays, which its root leads to.
class Index {
 public:
  // Null unless the file is whole, of this format, and was made for `key`.
  static std::shared_ptr<const Index> open(const std::string& path, uint64_t key, Crew& crew);
  Index(const Descriptor& file, uint64_t size, Extent root);

  template <Storable Value>
  [[nodiscard]] std::span<const Value> array(Extent extent) const {
    return {reinterpret_cast<const Value*>(bytes(extent).data()), extent.size / sizeof(Value)};
  }
  template <Storable Value>
  [[nodiscard]] const Value& value(Extent extent) const {
    return array<Value>({extent.offset, sizeof(Value)}).front();
  }
  [[nodiscard]] Bytes bytes(Extent extent) const;
  [[nodiscard]] Extent root() const { return root_; }

 private:
  Mapping mapping_;
  uint64_t size_;
  Extent root_;
};

// Writes an index under a temporary name, which it removes unless it commits. Throws CacheError.
class IndexWriter {
 public:
  explicit IndexWriter(std::string temporary_path);
  IndexWriter(const IndexWriter&) = delete;
  IndexWriter& operator=(const IndexWriter&) = delete;
  ~IndexWriter();

  // Thread-safe.
  Extent append(Bytes bytes);
  template <Storable Value>
  Extent append_array(std::span<const Value> values) {
    return append(bytes_of_values(values));
  }
  template <Storable Value>
  Extent append_value(const Value& value) {
    return append_array<Value>({&value, 1});
  }
  [[nodiscard]] uint64_t size() const { return size_; }
  // Forgets all that was appended since it had that size.
  void rewind(uint64_t size) { size_ = size; }
  // Replaces the file at `path`. Those who have mapped that one keep it.
  std::shared_ptr<const Index> commit(const std::string& path, uint64_t key, Extent root,
                                      Crew& crew);

 private:
  void write_at(uint64_t offset, Bytes bytes) const;

  std::string temporary_path_;
  std::unique_ptr<Descriptor> file_;
  std::atomic<uint64_t> size_;
};

}  // namespace feedline::dataset
