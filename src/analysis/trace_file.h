#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace feedline::analysis {

// Gzipped JSON in the Trace Event format, which Perfetto opens. It takes the place of an older file
// only once it is whole. Throws StorageError.
class TraceFile {
 public:
  struct Track {
    int group = 0;
    int number = 0;
  };

  explicit TraceFile(std::filesystem::path path);
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;
  ~TraceFile();

  // Groups are shown in the order of their numbers.
  void name_group(int group, std::string_view title);
  void name_track(Track track, std::string_view title);
  // `title` is from quoted(). `more` is further JSON members, each led by a comma.
  void add_span(Track track, std::string_view title, int64_t start_ns, int64_t end_ns,
                std::string_view more = "");
  void add_reading(int group, std::string_view title, int64_t time_ns, double value);
  void close();

  // A JSON string. Bytes that are not UTF-8 become question marks.
  static std::string quoted(std::string_view text);

 private:
  void begin(char phase, std::string_view title, int group);
  void flush();
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path partial_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string text_ = R"({"displayTimeUnit":"ms","traceEvents":[)";
  const char* separator_ = "\n";
};

}  // namespace feedline::analysis
