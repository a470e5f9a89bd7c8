#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "dataset/source.h"
#include "store/access.h"

namespace feedline::dataset {

// Up to this size one read costs less than many, and the threads that decode wait for no storage.
inline constexpr uint64_t kMostWholeVideoBytes = uint64_t{8} << 20;
// From a store, each of the many costs a round trip.
inline constexpr uint64_t kMostWholeRemoteVideoBytes = uint64_t{32} << 20;

inline constexpr std::array kImageExtensions{"avif", "bmp", "gif",  "heic", "heif", "jfif",
                                             "jp2",  "jpe", "jpeg", "jpg",  "pbm",  "pgm",
                                             "png",  "pnm", "ppm",  "tif",  "tiff", "webp"};

bool has_image_extension(std::string_view name);

// Runs of digits count as numbers, so "2.jpg" comes before "10.jpg".
bool naturally_before(std::string_view left, std::string_view right);

Cell unread_file(std::string path);
Cell unread_file(const store::Access& access, const store::Stamped& file);

// The file at a path or URL, unread if it is large. A folder gives a list of its
// images, unread and in natural order.
Cell video_cell(const store::Access& access, const store::Stamped& file);
// The same for a path, unread if it is past `most_whole_bytes`.
Cell video_cell(const std::string& location, uint64_t most_whole_bytes);

// The bytes of a cell that is kBytes or kUnread. The result may borrow from the cell.
std::shared_ptr<const io::Object> content_of(const Cell& cell);

}  // namespace feedline::dataset
