#include "dataset/content.h"

#include <array>

#include "base/text.h"

namespace feedline::dataset {
namespace {

struct Signature {
  std::string_view start;
  const char* verdict;
};

constexpr std::array<Signature, 12> kSignatures = {{
    {"\x1f\x8b", "it is compressed twice. Unpack it once with gunzip"},
    {"BZh", "it is compressed with bzip2, and only gzip can be read. Unpack it with bunzip2"},
    {"\3757zXZ", "it is compressed with xz, and only gzip can be read. Unpack it with unxz"},
    {"\x28\xb5\x2f\xfd",
     "it is compressed with zstd, and only gzip can be read. Unpack it with unzstd"},
    {"\x04\x22\x4d\x18",
     "it is compressed with lz4, and only gzip can be read. Unpack it with unlz4"},
    {"PK\x03\x04", "it is a zip archive or a spreadsheet. Unpack it, or save it as CSV"},
    {"\xd0\xcf\x11\xe0", "it is a spreadsheet. Save it as CSV"},
    {"PAR1", "it is a Parquet file. Read it with feedline.parquet"},
    {"\xff\xd8\xff", "it is an image. Read loose images with feedline.folder"},
    {"\x89PNG", "it is an image. Read loose images with feedline.folder"},
    {"version https://git-lfs", "it is a Git LFS pointer. Run `git lfs pull`"},
    {"<?xml", "it is XML, perhaps a server's error message. Fetch it again"},
}};

}  // namespace

std::optional<std::string> recognise_content(std::string_view head) {
  for (const auto& [start, verdict] : kSignatures) {
    if (head.starts_with(start)) return verdict;
  }
  if (head.substr(0, 257).ends_with('\0') && head.substr(0, 262).ends_with("ustar")) {
    return "it is a tar file. Read it with feedline.webdataset";
  }
  const std::string lower = lower_case(trimmed(head.substr(0, 256)));
  if (lower.starts_with("<!doctype html") || lower.starts_with("<html")) {
    return "it is an HTML page, probably a server's error message. Fetch it again";
  }
  return std::nullopt;
}

std::string describe_content(std::string_view head) {
  if (head.empty()) return "it is empty. Fetch it again";
  return recognise_content(head).value_or(
      "it starts with no valid header. Check that the pattern names only shards");
}

}  // namespace feedline::dataset
