#include "image/jpeg/entropy.h"

#include <algorithm>
#include <cstring>

#include "kernels/markers.h"

namespace feedline::image::jpeg {
namespace {

// Whether so many of the scan's units hold enough data to repay the making of a skip table.
bool worth_a_table(int64_t units, const jpeg_decompress_struct& jpeg, Bytes file) {
  constexpr int64_t kLeastBytes = 64 << 10;
  return units * std::ssize(file) >= kLeastBytes * jpeg.MCUs_per_row * jpeg.MCU_rows_in_scan;
}

template <typename Table>
const Table* build_once(std::optional<Table>& slot, const JHUFF_TBL& source) {
  if (slot) return &*slot;
  const std::span<const uint8_t, 16> counts(&source.bits[1], 16);
  return &slot.emplace(kernels::HuffmanCode{counts, source.huffval});
}

}  // namespace

EntropyDecoder::EntropyDecoder(const jpeg_decompress_struct& jpeg, Bytes file,
                               std::span<const Structure::Interval> intervals, const Rect& wanted)
    : blocks_in_unit_(jpeg.blocks_in_MCU),
      file_(file),
      intervals_(intervals),
      wanted_(wanted),
      units_in_row_(jpeg.MCUs_per_row),
      units_in_interval_(jpeg.restart_interval != 0 ? jpeg.restart_interval
                                                    : units_in_row_ * jpeg.MCU_rows_in_scan) {
  const int64_t read_units = units_in_row_ * wanted.bottom;
  const int64_t unwanted_units = read_units - wanted.size().area();
  for (size_t block = 0; block < blocks_in_unit_; ++block) {
    const int member = jpeg.MCU_membership[block];
    const jpeg_component_info& component = *jpeg.cur_comp_info[member];
    const int dc = component.dc_tbl_no;
    const int ac = component.ac_tbl_no;
    kernels::BlockCoding& coding = codings_.at(block);
    coding = {build_once(dc_tables_.at(dc), *jpeg.dc_huff_tbl_ptrs[dc]),
              build_once(ac_tables_.at(ac), *jpeg.ac_huff_tbl_ptrs[ac]), &previous_dc_.at(member)};
    coding.needs_ac = component.MCU_sample_width > component.MCU_width;
    if (worth_a_table(coding.needs_ac ? unwanted_units : read_units, jpeg, file)) {
      std::optional<kernels::SkipTable>& skip = skip_tables_.at(ac);
      coding.skip = skip ? &*skip : &skip.emplace(coding.ac->symbols());
    }
  }
  size_t longest = 0;
  for (const auto& interval : intervals) longest = std::max(longest, interval.end - interval.begin);
  data_ = Buffer::scratch(longest + kernels::kMostUnitBytes);
}

void EntropyDecoder::start_interval() noexcept {
  const int64_t first_unit = static_cast<int64_t>(next_interval_) * units_in_interval_;
  const Structure::Interval& interval = intervals_[next_interval_++];
  units_left_ = units_in_interval_;
  // Nothing carries over a restart marker, so an interval above the region is never read.
  interval_wanted_ = first_unit + units_in_interval_ > wanted_.top * units_in_row_;
  if (!interval_wanted_) return;
  const size_t size =
      kernels::unstuff(file_.subspan(interval.begin, interval.end - interval.begin), data_.data());
  std::memset(data_.data() + size, 0, kernels::kMostUnitBytes);
  data_bits_ = size * 8;
  bit_position_ = 0;
  previous_dc_.fill(0);
}

bool EntropyDecoder::next(JBLOCKROW* blocks) noexcept {
  if (units_left_ == 0) {
    if (next_interval_ == intervals_.size()) return false;
    start_interval();
  }
  --units_left_;
  const bool keep = blocks != nullptr && column_ >= wanted_.left && column_ < wanted_.right;
  if (++column_ == units_in_row_) column_ = 0;
  if (!interval_wanted_) return true;

  std::array<int16_t*, D_MAX_BLOCKS_IN_MCU> coefficients;
  for (size_t i = 0; keep && i < blocks_in_unit_; ++i) coefficients[i] = *blocks[i];
  return kernels::decode_unit(data_.data(), bit_position_,
                              std::span(codings_).first(blocks_in_unit_),
                              keep ? coefficients.data() : nullptr) &&
         bit_position_ <= data_bits_;
}

}  // namespace feedline::image::jpeg
