#include "pack/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>
#include <utility>

#include "base/digest.h"
#include "base/storable.h"
#include "base/text.h"
#include "dataset/video_cells.h"
#include "io/file.h"
#include "pack/output.h"
#include "pack/tar_header.h"

namespace feedline::pack {
namespace {

std::span<uint8_t> bytes_in(std::span<Place> places) {
  return {reinterpret_cast<uint8_t*>(places.data()), places.size_bytes()};
}

}  // namespace

Spool::Spool(std::filesystem::path folder, uint64_t samples)
    : folder_(std::move(folder)), samples_(samples), table_(folder_ / "places", O_RDWR | O_CREAT) {}

const Descriptor& Spool::lane_file(uint64_t lane) {
  const std::scoped_lock lock(mutex_);
  if (!lanes_.contains(lane)) {
    const std::filesystem::path path = folder_ / ("spool-" + std::to_string(lane));
    lanes_.emplace(lane, std::make_unique<Descriptor>(path, O_RDWR | O_CREAT));
  }
  return *lanes_.at(lane);
}

Place Spool::place(uint64_t sample) const {
  Place found;
  const size_t read = io::read_at(table_, sample * sizeof(Place), bytes_in({&found, 1}));
  return read == sizeof(Place) ? found : Place{};
}

void Spool::set_place(uint64_t sample, const Place& place) {
  write_at(table_, sample * sizeof(Place), bytes_of_value(place));
}

std::vector<uint64_t> Spool::sizes() const {
  std::vector<uint64_t> sizes(samples_);
  std::vector<Place> places(kPieceBytes / sizeof(Place));
  for (uint64_t first = 0; first < samples_; first += places.size()) {
    const size_t read = io::read_at(table_, first * sizeof(Place), bytes_in(places));
    const size_t count = std::min<uint64_t>(read / sizeof(Place), samples_ - first);
    for (size_t at = 0; at < count; ++at) sizes[first + at] = places[at].size;
  }
  return sizes;
}

void Spool::add(uint64_t lane, uint64_t sample, const std::vector<Member>& members,
                uint64_t stamp) {
  const Descriptor& file = lane_file(lane);
  const off_t end = ::lseek(file.number(), 0, SEEK_END);
  if (end < 0) file.fail(errno);
  const auto offset = static_cast<uint64_t>(end);
  // Unique, and free of dots.
  const std::string key = zero_padded(sample, samples_, 9);
  Output output(file, offset);
  try {
    for (const Member& member : members) {
      const auto content = dataset::content_of(member.cell);
      output.put(bytes_of(tar_header(key + "." + member.extension, content->size())));
      output.put(*content);
      output.put_zeros(padding_bytes(content->size()));
    }
    output.finish();
  } catch (...) {
    // On a full disk, half a video is room that the next run needs.
    std::ignore = ::ftruncate(file.number(), end);
    throw;
  }
  set_place(sample, {lane, offset, output.end() - offset, output.digest(), stamp});
}

void Spool::forget(uint64_t sample) {
  set_place(sample, {});
}

bool Spool::read(const Place& place, const std::function<void(Bytes)>& take) {
  const Descriptor& file = lane_file(place.lane);
  const Buffer buffer = Buffer::scratch(std::min<uint64_t>(place.size, kPieceBytes));
  uint64_t found = 0;
  for (uint64_t done = 0; done < place.size; done += kPieceBytes) {
    const std::span piece(buffer.data(), std::min<uint64_t>(place.size - done, kPieceBytes));
    if (io::read_at(file, place.offset + done, piece) < piece.size()) return false;
    found = digest(piece, found);
    take(piece);
  }
  return found == place.digest;
}

void Spool::release(const Place& place) {
  // Part of a page would have to be written with zeros, and would free nothing.
  constexpr uint64_t kPageBytes = 4096;
  const uint64_t first = round_up(place.offset, kPageBytes);
  const uint64_t end = (place.offset + place.size) / kPageBytes * kPageBytes;
  // A hole costs more than the copying of a small sample did.
  constexpr uint64_t kLeastHoleBytes = 2 * kPageBytes;
  if (end < first + kLeastHoleBytes) return;
  std::ignore =
      ::fallocate(lane_file(place.lane).number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  static_cast<off_t>(first), static_cast<off_t>(end - first));
}

void Spool::sync() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [lane, file] : lanes_) pack::sync(*file);
  pack::sync(table_);
}

}  // namespace feedline::pack
