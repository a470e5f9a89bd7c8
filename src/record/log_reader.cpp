#include "record/log_reader.h"

#include <fcntl.h>

#include <cstring>

#include "base/error.h"

namespace feedline::record {

LogReader::LogReader(const std::filesystem::path& path) {
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  if (error || size < sizeof(LogHeader)) throw Error(path.string() + " is not a whole event log");
  mapping_ = std::make_unique<Mapping>(file, size, false);
  header_ = reinterpret_cast<const LogHeader*>(mapping_->data());
  if (header_->magic != kLogMagic) throw Error(path.string() + " is not an event log");
  if (header_->format != kLogFormat) {
    throw Error(path.string() + " has format " + std::to_string(header_->format) +
                ", which needs a newer Feedline");
  }
  if (!is_time(header_->opened_ns) || header_->opened_unix_ns < 0 ||
      header_->opened_unix_ns >= int64_t{1} << 62) {
    throw Error(path.string() + " has a damaged header");
  }
  events_ = {reinterpret_cast<const Event*>(mapping_->data() + sizeof(LogHeader)),
             (size - sizeof(LogHeader)) / sizeof(Event)};
}

std::string LogReader::name(Name name) const {
  std::string text;
  if (name >= kMostNames) return text;
  for (const char letter : header_->names.at(name)) {
    if (letter == 0) break;
    text += letter >= ' ' && letter <= '~' ? letter : '?';
  }
  return text;
}

std::string LogReader::text(uint64_t number) const {
  std::string text;
  for (size_t i = number - 1; i < events_.size() && text.size() < kLongestText; ++i) {
    const Event& part = events_[i];
    if (part.kind != Kind::kText || part.name != i - (number - 1)) break;
    const char* const letters = reinterpret_cast<const char*>(&part);
    text.append(letters, ::strnlen(letters, kTextBytes));
  }
  return text;
}

}  // namespace feedline::record
