#include "dataset/manifest_text.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "dataset/content.h"

namespace feedline::dataset {
namespace {

constexpr size_t kTextReadBytes = size_t{256} << 10;
constexpr size_t kMostRowBytes = size_t{64} << 20;

}  // namespace

void ManifestText::ConverterCloser::operator()(void* converter) const {
  ::iconv_close(converter);
}

ManifestText::ManifestText(const io::Object& file, std::string encoding, Crew& crew)
    : file_(&file), encoding_(std::move(encoding)), crew_(&crew) {
  if (io::is_gzip(file)) inflater_ = std::make_unique<io::Inflater>();
  read_stored(text_, kTextReadBytes);
  if (text_.starts_with(kByteOrderMark)) encoding_.clear();
  if (text_.starts_with("\xff\xfe")) encoding_ = "UTF-16LE";
  if (text_.starts_with("\xfe\xff")) encoding_ = "UTF-16BE";
  if (!encoding_.empty()) {
    iconv_t converter = ::iconv_open("UTF-8", encoding_.c_str());
    if (reinterpret_cast<intptr_t>(converter) == -1) {
      throw BadData(name() + " is " + encoding_ +
                    ", which this system cannot convert. Save it as UTF-8");
    }
    converter_.reset(converter);
    unconverted_.swap(text_);
    convert();
  }
  while (rest().starts_with(kByteOrderMark)) skip(kByteOrderMark.size());
  if (const auto verdict = recognise_content(rest())) {
    throw BadData(name() + " is not a manifest: " + *verdict);
  }
  if (rest().substr(0, 4).find('\0') != std::string_view::npos) {
    throw BadData(name() + " starts with null bytes. If it is UTF-16 or UTF-32, save it as UTF-8");
  }
}

bool ManifestText::more() {
  crew_->check();
  text_.erase(0, done_);
  done_ = 0;
  if (text_.size() >= kMostRowBytes) {
    throw BadData(place() + ": a row is longer than the limit of 64 MiB. Look there for a quote " +
                  "or bracket that is never closed");
  }
  // A parser starts its row afresh each time, so doubling keeps its work linear.
  const size_t size = std::max(kTextReadBytes, text_.size());
  if (!converter_) return read_stored(text_, size);
  if (read_stored(unconverted_, size)) {
    convert();
    return true;
  }
  if (unconverted_.empty()) return convert();
  throw BadData(place() + ": the " + encoding_ +
                " text breaks off inside a character. Save it again");
}

void ManifestText::skip(size_t size) {
  if (size == 0) return;
  const char* const text = text_.data() + done_;
  // A CR ends a line, and so does an LF that follows none.
  uint32_t breaks = text[0] == '\r' || (text[0] == '\n' && !after_return_) ? 1 : 0;
  for (size_t at = 1; at < size; ++at) {
    breaks += static_cast<int>(text[at] == '\r') |
              (static_cast<int>(text[at] == '\n') & static_cast<int>(text[at - 1] != '\r'));
  }
  after_return_ = text[size - 1] == '\r';
  line_ += breaks;
  done_ += size;
  offset_ += size;
}

bool ManifestText::skip_space() {
  while (true) {
    skip(std::min(rest().find_first_not_of(" \t\r\n"), rest().size()));
    if (!rest().empty()) return true;
    if (!more()) return false;
  }
}

bool ManifestText::read_stored(std::string& onto, size_t size) {
  const size_t before = onto.size();
  if (!inflater_) size = std::min<uint64_t>(size, file_->size() - stored_offset_);
  onto.resize(before + size);
  const std::span<uint8_t> into(reinterpret_cast<uint8_t*>(onto.data()) + before, size);
  size = inflater_ ? inflater_->read(*file_, into) : file_->read_at(stored_offset_, into);
  stored_offset_ += size;
  onto.resize(before + size);
  return size > 0;
}

bool ManifestText::convert() {
  const size_t before = text_.size();
  size_t in_left = unconverted_.size();
  size_t out_left = 4 * (in_left + 4);
  text_.resize(before + out_left);
  char* in = in_left > 0 ? unconverted_.data() : nullptr;
  char* out = text_.data() + before;
  // EINVAL is a character that the next read completes.
  const bool failed =
      ::iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX && errno != EINVAL;
  text_.resize(text_.size() - out_left);
  unconverted_.erase(0, unconverted_.size() - in_left);
  if (failed) {
    skip(rest().size());
    throw BadData(place() + ": the text is not valid " + encoding_ +
                  ". Save the file again as UTF-8");
  }
  return text_.size() > before;
}

}  // namespace feedline::dataset
