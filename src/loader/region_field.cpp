#include "loader/region_field.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "image/jpeg/portable.h"
#include "image/jpeg/source.h"
#include "image/reduce.h"

namespace feedline::loader {
namespace {

// The source as a reduced plan sees it.
class ShrunkSource final : public image::Source {
 public:
  ShrunkSource(const Source& source, const image::ReducedPlan& reduced)
      : Source(reduced.plan.in_size(), source.channels()),
        source_(source),
        reduction_(reduced.reduction) {}

  [[nodiscard]] Pixels decode(const Rect& region, int /*reduction*/) const override {
    return source_.decode(region, reduction_);
  }

 private:
  const Source& source_;
  int reduction_;
};

Deferred& defer(Value& value, const recipe::Drawing& drawing) {
  value.type = Value::Type::kDeferred;
  value.shape = drawing.shape();
  value.deferred = std::make_shared<Deferred>();
  return *value.deferred;
}

class RegionField final : public Field {
 public:
  RegionField(std::vector<recipe::View> views, const recipe::Decoding& decoding,
              bool hands_on_files)
      : views_(std::move(views)),
        decoding_(decoding),
        hands_on_files_(hands_on_files),
        several_(image_field(recipe::compile(views_, decoding), views_.size(), false)),
        in_python_(image_field(nullptr, views_.size(), false)) {
    if (!std::ranges::all_of(views_, &recipe::View::is_deferrable)) {
      throw std::invalid_argument("a view cannot be left to a device");
    }
  }

  [[nodiscard]] size_t outputs() const override { return views_.size(); }

  [[nodiscard]] bool make(std::span<dataset::Cell> cells, const Outputs& out) const override {
    if (cells[0].type == dataset::Cell::Type::kList) return several_->make(cells, out);
    return made_natively(cells[0], out) || in_python_->make(cells, out);
  }

 private:
  [[nodiscard]] bool made_natively(const dataset::Cell& cell, const Outputs& out) const {
    try {
      const recipe::DrawnImage drawn(cell.bytes.bytes(), views_, out.keys, decoding_);
      if (!hands_on_files_ || !handed_on(drawn, cell, out)) decode_regions(drawn, out);
      drawn.count();
      return true;
    } catch (const Declined&) {
      return false;
    } catch (const TooLarge&) {
      return false;
    }
  }

  static bool handed_on(const recipe::DrawnImage& drawn, const dataset::Cell& cell,
                        const Outputs& out) {
    const auto* const jpeg = dynamic_cast<const image::jpeg::JpegSource*>(drawn.source.get());
    if (jpeg == nullptr) return false;
    std::optional<Buffer> file = image::jpeg::portable_copy(jpeg->encoded());
    if (!file) return false;
    std::vector<recipe::Remainder> remainders;
    for (const recipe::Drawing& drawing : drawn.drawings) {
      if (!remainders.emplace_back(drawing.plan).is_all()) return false;
    }
    for (size_t view = 0; view < remainders.size(); ++view) {
      defer(out.values[view], drawn.drawings[view]).add_file(remainders[view], out, view);
    }
    Value& first = out.values[0];
    first.deferred->file_size = jpeg->size();
    first.bytes = std::move(*file);
    first.origin = cell.origin;
    return true;
  }

  void decode_regions(const recipe::DrawnImage& drawn, const Outputs& out) const {
    const auto shared = drawn.shared_decode(decoding_.precision);
    const image::Source& source = shared ? *shared : *drawn.source;
    const int most = decoding_.precision == image::Precision::kFast ? source.most_reduction() : 1;
    for (size_t view = 0; view < views_.size(); ++view) {
      const image::ReducedPlan reduced = image::reduce(drawn.drawings[view].plan, most);
      const recipe::Remainder remainder(reduced.plan);
      Deferred& deferred = defer(out.values[view], drawn.drawings[view]);
      image::render(ShrunkSource(source, reduced), remainder.region(), image::Precision::kExact,
                    {deferred.add_region(remainder, 1, out, view), Layout::kPlanar, {}});
    }
  }

  std::vector<recipe::View> views_;
  recipe::Decoding decoding_;
  bool hands_on_files_;
  std::shared_ptr<const Field> several_;
  std::shared_ptr<const Field> in_python_;
};

}  // namespace

std::shared_ptr<Field> region_field(std::vector<recipe::View> views,
                                    const recipe::Decoding& decoding, bool hands_on_files) {
  return std::make_shared<RegionField>(std::move(views), decoding, hands_on_files);
}

}  // namespace feedline::loader
