#pragma once

#include <array>
#include <optional>
#include <span>

#include "base/buffer.h"
#include "image/jpeg/libjpeg.h"
#include "image/jpeg/structure.h"
#include "kernels/huffman.h"

namespace feedline::image::jpeg {

// Takes over Huffman decoding, the larger part of libjpeg's time, for a sequential scan. It knows
// what libjpeg's own decoder cannot: that all the data is in memory, where each restart interval
// begins, and which columns are wanted. libjpeg does everything else.
class EntropyDecoder {
 public:
  // `jpeg` must have started its only scan. `wanted` is in minimum coded units.
  EntropyDecoder(const jpeg_decompress_struct& jpeg, Bytes file,
                 std::span<const Structure::Interval> intervals, const Rect& wanted);
  EntropyDecoder(const EntropyDecoder&) = delete;
  EntropyDecoder& operator=(const EntropyDecoder&) = delete;
  ~EntropyDecoder() = default;

  // Decodes the next unit into zeroed `blocks`, which may be null. False if the data is damaged.
  bool next(JBLOCKROW* blocks) noexcept;

 private:
  void start_interval() noexcept;

  std::array<std::optional<kernels::SymbolTable>, NUM_HUFF_TBLS> dc_tables_;
  std::array<std::optional<kernels::AcTable>, NUM_HUFF_TBLS> ac_tables_;
  std::array<std::optional<kernels::SkipTable>, NUM_HUFF_TBLS> skip_tables_;
  std::array<uint32_t, MAX_COMPS_IN_SCAN> previous_dc_{};
  std::array<kernels::BlockCoding, D_MAX_BLOCKS_IN_MCU> codings_;
  size_t blocks_in_unit_;

  Bytes file_;
  std::span<const Structure::Interval> intervals_;
  Rect wanted_;
  int64_t units_in_row_;
  int64_t units_in_interval_;

  Buffer data_;
  size_t data_bits_ = 0;
  size_t bit_position_ = 0;
  size_t next_interval_ = 0;
  int64_t units_left_ = 0;
  int64_t column_ = 0;
  bool interval_wanted_ = false;
};

}  // namespace feedline::image::jpeg
