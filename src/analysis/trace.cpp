#include "analysis/trace.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "analysis/stages.h"
#include "base/error.h"

namespace feedline::analysis {
namespace {

using record::Event;
using record::Kind;

// The elements of one JSON array, compressed as they come.
class EventArray {
 public:
  // Level 1: a trace is written once and read once.
  explicit EventArray(const std::filesystem::path& path)
      : path_(path), file_(gzopen(path.c_str(), "wb1"), gzclose) {
    if (!file_) fail();
  }

  std::string& next() {
    if (text_.size() > size_t{1} << 18) flush();
    text_ += std::exchange(separator_, ",\n");
    return text_;
  }

  void close() {
    text_ += "\n]}\n";
    flush();
    if (gzclose(file_.release()) != Z_OK) fail();
  }

 private:
  [[noreturn]] void fail() const {
    throw StorageError(path_.string() + ": " + std::generic_category().message(errno));
  }

  void flush() {
    if (gzwrite(file_.get(), text_.data(), static_cast<unsigned>(text_.size())) <= 0) fail();
    text_.clear();
  }

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::string text_ = R"({"displayTimeUnit":"ms","traceEvents":[)";
  const char* separator_ = "\n";
};

// Requires printable ASCII.
std::string json_string(const std::string& text) {
  std::string out = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') out += '\\';
    out += letter;
  }
  return out + '"';
}

void append_microseconds(std::string& out, int64_t time_ns) {
  out += std::to_string(time_ns / 1000);
  const size_t point = out.size();
  out += std::to_string(1000 + (time_ns % 1000));
  out[point] = '.';
}

std::string process_title(const Run& run, const Process& process) {
  if (process.rank) return "rank " + std::to_string(*process.rank);
  if (!process.owner) return "process";
  const Process& trainer = run.processes[process.owner->trainer];
  return "rank " + std::to_string(trainer.rank.value_or(0)) + " worker of " +
         trainer.log.name(process.owner->loader);
}

std::string span_title(const record::LogReader& log, const Event& event) {
  switch (event.kind) {
    case Kind::kIterate:
      return "start " + log.name(event.name);
    case Kind::kWait:
      return "wait for " + log.name(event.name);
    case Kind::kStep:
      return "optimizer step";
    case Kind::kDigest:
      return "digest";
    case Kind::kFetch:
      return "make batch";
    default:
      return stage_name(log, event.kind, event.name);
  }
}

void write_process(EventArray& array, const Run& run, const Process& process) {
  const std::string pid = std::to_string(process.log.header().pid);
  array.next() += R"({"ph":"M","name":"process_name","pid":)" + pid + R"(,"args":{"name":)" +
                  json_string(process_title(run, process)) + "}}";
  std::map<std::pair<Kind, record::Name>, std::string> openings;
  for (const Event& event : process.log.events()) {
    if (!is_whole(event) || event.kind == Kind::kRank || event.kind == Kind::kWorker) continue;
    std::string& opening = openings[{event.kind, event.name}];
    if (opening.empty()) {
      opening = R"({"ph":"X","name":)" + json_string(span_title(process.log, event)) +
                R"(,"pid":)" + pid + R"(,"tid":)";
    }
    std::string& out = array.next();
    out += opening;
    out += std::to_string(event.thread);
    out += R"(,"ts":)";
    append_microseconds(out, event.start_ns);
    out += R"(,"dur":)";
    append_microseconds(out, event.end_ns - event.start_ns);
    out += '}';
  }
}

}  // namespace

void write_trace(const Run& run, const std::filesystem::path& path) {
  EventArray array(path);
  for (const Process& process : run.processes) write_process(array, run, process);
  array.close();
}

}  // namespace feedline::analysis
