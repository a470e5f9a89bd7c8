#include "analysis/trace_file.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <charconv>
#include <utility>

#include "base/descriptor.h"
#include "base/error.h"

namespace feedline::analysis {
namespace {

template <typename Number>
void append_number(std::string& out, Number number) {
  std::array<char, 32> digits{};
  out.append(digits.data(),
             std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
}

void append_microseconds(std::string& out, int64_t time_ns) {
  time_ns = std::max<int64_t>(time_ns, 0);
  append_number(out, time_ns / 1000);
  const size_t point = out.size();
  append_number(out, 1000 + (time_ns % 1000));
  out[point] = '.';
}

// The length of the UTF-8 letter with which `text` starts, or 0.
size_t letter_length(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<uint8_t>(text[i]); };
  if (byte(0) < 0x80) return byte(0) >= ' ' ? 1 : 0;
  const auto length = static_cast<size_t>(std::countl_one(byte(0)));
  if (length < 2 || length > std::min<size_t>(text.size(), 4)) return 0;
  uint32_t letter = byte(0) & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) {
    if (byte(i) >> 6 != 2) return 0;
    letter = letter << 6 | (byte(i) & 63U);
  }
  constexpr std::array<uint32_t, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = letter >> 11 == 0x1B;
  return letter >= kLeast.at(length) && letter <= 0x10FFFF && !is_surrogate ? length : 0;
}

}  // namespace

// Level 1: a trace is written once and read once.
TraceFile::TraceFile(std::filesystem::path path)
    : path_(std::move(path)),
      partial_(path_.parent_path() /
               (path_.filename().string() + ".part" + std::to_string(::getpid()))),
      file_(gzopen(partial_.c_str(), "wb1"), gzclose) {
  if (!file_) fail();
}

TraceFile::~TraceFile() {
  ::unlink(partial_.c_str());
}

void TraceFile::fail() const {
  fail_at(path_, errno);
}

void TraceFile::flush() {
  if (gzwrite(file_.get(), text_.data(), static_cast<unsigned>(text_.size())) <= 0) fail();
  text_.clear();
}

void TraceFile::close() {
  text_ += "\n]}\n";
  flush();
  if (gzclose(file_.release()) != Z_OK || ::rename(partial_.c_str(), path_.c_str()) != 0) fail();
}

std::string TraceFile::quoted(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const size_t length = letter_length(text);
    if (text[0] == '"' || text[0] == '\\') out += '\\';
    out += length == 0 ? "?" : text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out + '"';
}

void TraceFile::begin(char phase, std::string_view title, int group) {
  if (text_.size() > size_t{1} << 18) flush();
  text_ += std::exchange(separator_, ",\n");
  text_ += R"({"ph":")";
  text_ += phase;
  text_ += R"(","name":)";
  text_ += title;
  text_ += R"(,"pid":)";
  append_number(text_, group);
}

void TraceFile::name_group(int group, std::string_view title) {
  begin('M', R"("process_name")", group);
  text_ += R"(,"args":{"name":)" + quoted(title) + "}}";
}

void TraceFile::name_track(Track track, std::string_view title) {
  begin('M', R"("thread_name")", track.group);
  text_ +=
      R"(,"tid":)" + std::to_string(track.number) + R"(,"args":{"name":)" + quoted(title) + "}}";
}

void TraceFile::add_span(Track track, std::string_view title, int64_t start_ns, int64_t end_ns,
                         std::string_view more) {
  begin('X', title, track.group);
  text_ += R"(,"tid":)";
  append_number(text_, track.number);
  text_ += R"(,"ts":)";
  append_microseconds(text_, start_ns);
  text_ += R"(,"dur":)";
  append_microseconds(text_, end_ns - start_ns);
  text_ += more;
  text_ += '}';
}

void TraceFile::add_reading(int group, std::string_view title, int64_t time_ns, double value) {
  begin('C', title, group);
  text_ += R"(,"ts":)";
  append_microseconds(text_, time_ns);
  text_ += R"(,"args":{"":)";
  append_number(text_, value);
  text_ += "}}";
}

}  // namespace feedline::analysis
