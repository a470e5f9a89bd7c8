#include "pack/stager.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "io/url.h"

namespace feedline::pack {

Stager::Stager(std::shared_ptr<const scan::SampleReader> reader, std::shared_ptr<Spool> spool,
               Naming naming, int64_t most_short_side, int64_t most_pixels)
    : reader_(std::move(reader)),
      spool_(std::move(spool)),
      naming_(std::move(naming)),
      most_short_side_(most_short_side),
      most_pixels_(most_pixels) {}

uint64_t Stager::stamp_of(const scan::Sample& sample) const {
  uint64_t stamp = sample.number;
  for (const std::string& path : reader_->paths_of(sample)) {
    if (io::is_url(path)) continue;
    const io::Version version = io::version_of(path).value_or(io::Version{});
    stamp = derive(derive(stamp, version.size), static_cast<uint64_t>(version.modified_ns));
  }
  return stamp;
}

bool Stager::is_spooled(const Held& held) {
  const uint64_t number = held.sample.number;
  const Place place = spool_->place(number);
  if (place.size == 0) return false;
  if (!spool_->read(place, [](Bytes /*piece*/) {})) {
    spool_->forget(number);
    return false;
  }
  if (place.stamp != held.stamp) {
    const std::vector<std::string> paths = reader_->paths_of(held.sample);
    throw BadData((paths.empty() ? "sample " + std::to_string(number) : paths.front()) +
                  " has changed since it was packed");
  }
  ++resumed_;
  return true;
}

bool Stager::is_ready(const scan::Sample& sample) const {
  return sample.faults.empty() && std::ranges::all_of(sample.media, [&](const auto& medium) {
           const std::optional<scan::Header>& header = medium->header;
           return header && std::min(header->size.width, header->size.height) <= most_short_side_;
         });
}

std::optional<Held> Stager::next(uint64_t lane) {
  // Only where files have paths does the stamp need the sample.
  const bool has_paths = reader_->layout().root.has_value();
  while (!stopped_) {
    Held held;
    const uint64_t number = held.sample.number = next_++;
    if (number >= reader_->size()) break;
    if (has_paths) held.sample = reader_->begin(number);
    stamp_ += held.stamp = stamp_of(held.sample);
    if (!spool_ || is_spooled(held)) continue;
    if (!has_paths) held.sample = reader_->begin(number);
    reader_->add_media(held.sample);
    scan::recognise(held.sample, scan::Check::kStructure, most_pixels_);
    if (!is_ready(held.sample)) return held;
    try {
      add(lane, held);
    } catch (const BadData& error) {
      held.sample.faults.push_back({error.what(), false});
      return held;
    }
  }
  return std::nullopt;
}

void Stager::add(uint64_t lane, Held& held) {
  spool_->add(lane, held.sample.number, members_of(held.sample, naming_), held.stamp);
}

}  // namespace feedline::pack
