#include "dataset/index_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <vector>

#include "base/digest.h"
#include "io/file.h"

namespace feedline::dataset {
namespace {

constexpr uint64_t kIndexMagic = 0x656e'696c'6465'6566;  // "feedline"
constexpr uint64_t kIndexAlignment = 8;

struct IndexHeader {
  uint64_t magic = kIndexMagic;
  uint64_t format = kIndexFormat;
  uint64_t key = 0;
  uint64_t size = 0;
  Extent root;
  // Of the rest of the header and of the file. With it, a crash needs no fsync to be safe.
  uint64_t checksum = 0;
};

// It reads and does not map, so that the pages do not count as this process's memory.
uint64_t checksum_of(const Descriptor& file, IndexHeader header, Crew& crew) {
  constexpr uint64_t kPartBytes = uint64_t{16} << 20;
  constexpr uint64_t kReadBytes = uint64_t{256} << 10;
  std::vector<uint64_t> parts((header.size / kPartBytes) + 1);
  crew.run(parts.size(), [&](size_t part) {
    const Buffer buffer(kReadBytes);
    const uint64_t end = std::min(header.size, (part + 1) * kPartBytes);
    for (uint64_t at = std::max(part * kPartBytes, sizeof header); at < end; at += kReadBytes) {
      crew.check();
      const size_t size = io::read_at(file, at, {buffer.data(), std::min(kReadBytes, end - at)});
      parts[part] = digest(buffer.bytes().first(size), parts[part]);
    }
  });
  header.checksum = digest(bytes_of_values<uint64_t>(parts));
  return digest(bytes_of_value(header));
}

[[noreturn]] void fail_to_cache(int error_number) {
  throw CacheError(std::generic_category().message(error_number));
}

}  // namespace

void fail_as_damaged_index() {
  throw BadData("An index was damaged while it was in use. Make the source again");
}

std::shared_ptr<const Index> Index::open(const std::string& path, uint64_t key, Crew& crew) {
  try {
    const io::File file(path);
    IndexHeader header;
    io::read_at(file.descriptor(), 0, {reinterpret_cast<uint8_t*>(&header), sizeof header});
    if (header.magic != kIndexMagic || header.format != kIndexFormat || header.key != key ||
        header.size != file.size() ||
        header.checksum != checksum_of(file.descriptor(), header, crew)) {
      return nullptr;
    }
    return std::make_shared<const Index>(file.descriptor(), header.size, header.root);
  } catch (const StorageError&) {
    return nullptr;
  }
}

Index::Index(const Descriptor& file, uint64_t size, Extent root)
    : mapping_(file, size, false), size_(size), root_(root) {}

Bytes Index::bytes(Extent extent) const {
  if (extent.offset > size_ || extent.size > size_ - extent.offset ||
      extent.offset % kIndexAlignment != 0) {
    fail_as_damaged_index();
  }
  return {mapping_.data() + extent.offset, extent.size};
}

IndexWriter::IndexWriter(std::string temporary_path)
    : temporary_path_(std::move(temporary_path)), size_(sizeof(IndexHeader)) {
  // A process that was killed may have left one.
  ::unlink(temporary_path_.c_str());
  try {
    file_ = std::make_unique<Descriptor>(temporary_path_, O_RDWR | O_CREAT | O_EXCL);
  } catch (const StorageError& error) {
    throw CacheError(std::string(error.what()).substr(temporary_path_.size() + 2));
  }
}

IndexWriter::~IndexWriter() {
  ::unlink(temporary_path_.c_str());
}

Extent IndexWriter::append(Bytes bytes) {
  const uint64_t padding = -bytes.size() % kIndexAlignment;
  const uint64_t offset = size_.fetch_add(bytes.size() + padding);
  write_at(offset, bytes);
  return {offset, bytes.size()};
}

std::shared_ptr<const Index> IndexWriter::commit(const std::string& path, uint64_t key, Extent root,
                                                 Crew& crew) {
  IndexHeader header{.key = key, .size = size_, .root = root};
  if (::ftruncate(file_->number(), static_cast<off_t>(header.size)) != 0) fail_to_cache(errno);
  header.checksum = checksum_of(*file_, header, crew);
  write_at(0, bytes_of_value(header));
  // If someone has just emptied the cache, the index still serves this process.
  if (std::rename(temporary_path_.c_str(), path.c_str()) != 0 && errno != ENOENT)
    fail_to_cache(errno);
  return std::make_shared<const Index>(*file_, header.size, root);
}

void IndexWriter::write_at(uint64_t offset, Bytes bytes) const {
  if (const int fault = io::write_at(file_->number(), offset, bytes)) fail_to_cache(fault);
}

}  // namespace feedline::dataset
