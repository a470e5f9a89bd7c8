#include "loader/video_field.h"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "recipe/clip.h"

namespace feedline::loader {
namespace {

constexpr size_t kClipsOutput = 0;
constexpr size_t kTimesOutput = 1;

// As ffmpeg reads a time: 75.5, 1:15.5 or 0:01:15.5.
std::optional<double> parse_seconds(std::string_view text) {
  double whole_s = 0;
  int colons = 0;
  for (size_t colon = 0; (colon = text.find(':')) != std::string_view::npos; ++colons) {
    uint32_t count = 0;
    if (!parse_all(text.substr(0, colon), count) || (colons > 0 && count >= 60)) return {};
    whole_s = (whole_s + count) * 60;
    text.remove_prefix(colon + 1);
  }
  double rest_s = 0;
  if (colons > 2 || !parse_all(text, rest_s)) return {};
  if (colons == 0 || (rest_s >= 0 && rest_s < 60)) return whole_s + rest_s;
  return {};
}

// None for an empty cell.
std::optional<double> seconds_in(const dataset::Cell& cell, const std::string& bound) {
  const std::string_view text = trimmed(cell.text());
  const bool is_list = cell.type == dataset::Cell::Type::kList;
  if (!is_list && (text.empty() || text == "null")) return std::nullopt;
  if (const std::optional<double> time_s = parse_seconds(text)) return time_s;
  throw BadData("the video's " + bound + " is " + (is_list ? "a list" : in_quotes(text)) +
                ", which is no time. Write it like 75.5 or 0:01:15.5, or leave it empty");
}

// Leaves the end of each clip's plan to a device.
Value& decode_regions(video::Video& opened, std::vector<recipe::Clip> clips,
                      image::Precision precision, const Outputs& out) {
  Value& value = out.values[kClipsOutput];
  value.type = Value::Type::kDeferred;
  value.deferred = std::make_shared<Deferred>();
  std::vector<recipe::Drawing> regions;
  regions.reserve(clips.size());
  for (recipe::Clip& clip : clips) {
    const recipe::Remainder remainder(clip.drawing->plan);
    regions.push_back({remainder.region(), {}, false, {}});
    clip.drawing = &regions.back();
    clip.out = value.deferred->add_region(remainder, std::ssize(clip.frames), out, kClipsOutput);
  }
  recipe::render_clips(opened, clips, precision);
  return value;
}

class VideoField final : public Field {
 public:
  VideoField(std::optional<VideoRecipe> recipe, const VideoBounds& bounds, bool timestamps,
             bool placed)
      : recipe_(std::move(recipe)), bounds_(bounds), placed_(timestamps ? 2 : 1) {
    if (recipe_ && recipe_->defers && !recipe_->view.is_deferrable()) {
      throw std::invalid_argument("the view cannot be left to a device");
    }
    const auto length = recipe_ && placed ? video::clip_length(recipe_->sampler) : std::nullopt;
    if (!recipe_ || !length) return;
    if (timestamps) placed_[kTimesOutput] = shape_of(*recipe_, *length, {});
    if (const auto frame = recipe_->view.shape({std::nullopt, 3}); frame && !recipe_->defers) {
      placed_[kClipsOutput] = shape_of(*recipe_, *length, *frame);
    }
  }

  [[nodiscard]] size_t columns() const override {
    return 1 + (bounds_.start_in_column ? 1 : 0) + (bounds_.end_in_column ? 1 : 0);
  }
  [[nodiscard]] size_t outputs() const override { return placed_.size(); }
  [[nodiscard]] std::optional<recipe::Shape> placed_shape(size_t output) const override {
    return placed_.at(output);
  }
  [[nodiscard]] size_t placed_bytes(size_t output) const override {
    const std::optional<recipe::Shape>& shape = placed_[output];
    return recipe_ && shape ? bytes(*recipe_, output, *shape) : 0;
  }

  [[nodiscard]] bool make(std::span<dataset::Cell> cells, const Outputs& out) const override {
    const auto input =
        std::make_shared<VideoInput>(VideoInput{std::move(cells[0]), bounds_.fixed, out.stop});
    if (bounds_.start_in_column) input->range.start_s = seconds_in(cells[1], "start");
    if (bounds_.end_in_column) input->range.end_s = seconds_in(cells.back(), "end");
    if (recipe_ && made_natively(*recipe_, input, out)) return true;
    for (Value& value : out.values) value = {};
    out.values[0].type = Value::Type::kVideo;
    out.values[0].video = input;
    return false;
  }

 private:
  static recipe::Shape shape_of(const VideoRecipe& recipe, int64_t length, recipe::Shape frame) {
    frame.insert(frame.begin(), length);
    if (recipe.several) frame.insert(frame.begin(), recipe.sampler.clips);
    return frame;
  }

  static size_t bytes(const VideoRecipe& recipe, size_t output, const recipe::Shape& shape) {
    const size_t each =
        output == kTimesOutput ? sizeof(double) : recipe.view.conversion.value_bytes;
    return recipe::tensor_bytes(shape, each);
  }

  [[nodiscard]] bool made_natively(const VideoRecipe& recipe,
                                   const std::shared_ptr<const VideoInput>& input,
                                   const Outputs& out) const {
    // In Python's words for the same fault. A BadData would have the column named instead.
    const auto undecodable = [&](const Error& error) {
      return Error("Cannot decode " + input->name() + ": " + error.what());
    };
    try {
      const std::unique_ptr<video::Video> opened = open_input(input, recipe.opening);
      video::settled([&] { write(recipe, *opened, input->range, out); });
      return true;
    } catch (const Declined&) {
      return false;
    } catch (const BadData& error) {
      throw undecodable(error);
    } catch (const TooLarge& error) {
      throw undecodable(error);
    }
  }

  struct Drawn {
    std::vector<int64_t> frames;
    std::vector<recipe::Drawing> drawings;  // For each clip.
  };

  static Drawn draw(const VideoRecipe& recipe, const video::Video& opened,
                    const video::TimeRange& range, uint64_t key) try {
    Drawn drawn{video::choose(recipe.sampler, opened.timeline(), range, key), {}};
    const image::Plan plan(opened.description().size, 3);
    for (int64_t clip = 0; clip < recipe.sampler.clips; ++clip) {
      drawn.drawings.push_back(recipe.view.draw(plan, recipe.several ? item_key(key, clip) : key));
      if (drawn.drawings.back().shape() != drawn.drawings[0].shape()) {
        throw Declined("clips differ in shape");
      }
    }
    return drawn;
  } catch (const BadData& error) {
    throw Declined(error.what());  // Python draws the same, and finds out if a header is to blame.
  }

  void write(const VideoRecipe& recipe, video::Video& opened, const video::TimeRange& range,
             const Outputs& out) const {
    const uint64_t key = out.keys[kClipsOutput];
    const auto [frames, drawings] = draw(recipe, opened, range, key);
    const int64_t length = std::ssize(frames) / recipe.sampler.clips;
    const recipe::Shape shape = shape_of(recipe, length, drawings[0].shape());

    std::vector<recipe::Clip> clips;
    for (const recipe::Drawing& drawing : drawings) {
      const auto own = std::span(frames).subspan(clips.size() * length, length);
      clips.push_back({own, &recipe.view, &drawing, nullptr});
    }
    if (recipe.defers) {
      decode_regions(opened, clips, recipe.precision, out).shape = shape;
    } else {
      uint8_t* next = room(recipe, kClipsOutput, shape, out);
      for (recipe::Clip& clip : clips) clip.out = std::exchange(next, next + clip.bytes());
      recipe::render_clips(opened, clips, recipe.precision);
    }

    if (outputs() <= kTimesOutput) return;
    auto* const times_s =
        reinterpret_cast<double*>(room(recipe, kTimesOutput, shape_of(recipe, length, {}), out));
    std::ranges::transform(frames, times_s,
                           [&](int64_t frame) { return opened.timeline().time_s(frame); });
  }

  [[nodiscard]] uint8_t* room(const VideoRecipe& recipe, size_t output, const recipe::Shape& shape,
                              const Outputs& out) const {
    Value& value = out.values[output];
    if (placed_[output]) {
      if (placed_[output] != shape) throw Declined("not the promised shape");
      value.type = Value::Type::kPlaced;
      return out.place(output);
    }
    value.type = Value::Type::kTensor;
    value.shape = shape;
    value.bytes = Buffer(bytes(recipe, output, shape));
    return value.bytes.data();
  }

  std::optional<VideoRecipe> recipe_;
  VideoBounds bounds_;
  // For each output.
  std::vector<std::optional<recipe::Shape>> placed_;
};

}  // namespace

std::shared_ptr<Field> video_field(std::optional<VideoRecipe> recipe, const VideoBounds& bounds,
                                   bool timestamps, bool placed) {
  return std::make_shared<VideoField>(std::move(recipe), bounds, timestamps, placed);
}

}  // namespace feedline::loader
