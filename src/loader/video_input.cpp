#include "loader/video_input.h"

#include <utility>

#include "base/error.h"
#include "dataset/video_cells.h"
#include "loader/profile.h"

namespace feedline::loader {
namespace {

// A cell of an input, or an item of that cell.
class InputObject final : public io::Object {
 public:
  InputObject(std::shared_ptr<const VideoInput> input, const dataset::Cell& cell)
      : input_(std::move(input)),
        content_(dataset::content_of(cell)),
        was_unread_(cell.type == dataset::Cell::Type::kUnread) {}

  [[nodiscard]] const std::string& name() const override { return content_->name(); }
  [[nodiscard]] uint64_t size() const override { return content_->size(); }
  [[nodiscard]] size_t read_at(uint64_t offset, std::span<uint8_t> into) const override {
    if (input_->stop && *input_->stop) throw StorageError(name() + ": The loader was closed");
    const size_t done = content_->read_at(offset, into);
    if (was_unread_) Profile::count_late_read(done);
    return done;
  }
  void expect(const io::Version& version) const override { content_->expect(version); }
  [[nodiscard]] std::string identity() const override { return content_->identity(); }

 private:
  std::shared_ptr<const VideoInput> input_;
  std::shared_ptr<const io::Object> content_;
  bool was_unread_;
};

}  // namespace

std::string VideoInput::name() const {
  if (!cell.origin.empty()) return cell.origin;
  if (cell.items.empty()) return "its video";
  return (cell.items.size() == 1 ? "" : "the frames that start with ") + cell.items[0].origin;
}

std::shared_ptr<const io::Object> file_of(const std::shared_ptr<const VideoInput>& input) {
  if (input->cell.type == dataset::Cell::Type::kList) throw Declined("the video is no one file");
  return std::make_shared<InputObject>(input, input->cell);
}

std::unique_ptr<video::Video> open_input(const std::shared_ptr<const VideoInput>& input,
                                         const video::Opening& opening) {
  const bool is_list = input->cell.type == dataset::Cell::Type::kList;
  const auto open = [input, is_list](size_t number) {
    return std::make_shared<InputObject>(input, is_list ? input->cell.items[number] : input->cell);
  };
  return video::open_files({is_list ? input->cell.items.size() : 1, open}, opening);
}

}  // namespace feedline::loader
