#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "dataset/crew.h"
#include "io/inflater.h"
#include "io/object.h"

namespace feedline::dataset {

// Bytes cannot show which legacy encoding they are in, so the user is asked.
inline constexpr const char* kNotUtf8 =
    ": the text is not UTF-8. Save the file as UTF-8, or name its encoding, such as "
    "encoding=\"cp1252\" for Excel's in Western languages";

// A manifest as UTF-8, read forwards with only the open row in memory. The file may be gzipped, and
// in another encoding.
class ManifestText {
 public:
  // `encoding` is as in ManifestOptions.
  ManifestText(const io::Object& file, std::string encoding, Crew& crew);

  [[nodiscard]] const std::string& name() const { return file_->name(); }
  // Whether a row is cheaply read again from the file, at its offset in the text.
  [[nodiscard]] bool is_as_stored() const {
    return !inflater_ && !converter_ && !file_->is_remote();
  }
  // What has been read and not skipped. Valid until `more`.
  [[nodiscard]] std::string_view rest() const { return std::string_view(text_).substr(done_); }
  // Makes `rest` longer, unless the text has ended. A row that outgrows the limit is BadData.
  bool more();
  // Requires size <= rest().size().
  void skip(size_t size);
  // Skips white space, and returns false if nothing follows it.
  bool skip_space();
  // Of the start of `rest`. Lines count from 1.
  [[nodiscard]] uint64_t offset() const { return offset_; }
  [[nodiscard]] uint64_t line() const { return line_; }
  // For messages, such as "train.csv, line 17".
  [[nodiscard]] std::string place() const { return name() + ", line " + std::to_string(line_); }

 private:
  struct ConverterCloser {
    void operator()(void* converter) const;
  };

  bool read_stored(std::string& onto, size_t size);
  // Returns whether the text grew. With nothing to convert, it takes what the converter held back.
  bool convert();

  const io::Object* file_;
  std::string encoding_;
  Crew* crew_;
  std::unique_ptr<io::Inflater> inflater_;
  std::unique_ptr<void, ConverterCloser> converter_;
  uint64_t stored_offset_ = 0;
  std::string unconverted_;
  std::string text_;
  size_t done_ = 0;
  uint64_t offset_ = 0;
  uint64_t line_ = 1;
  bool after_return_ = false;
};

}  // namespace feedline::dataset
