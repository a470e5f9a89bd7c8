#include "image/jpeg/structure.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <optional>

#include "base/error.h"
#include "kernels/markers.h"

namespace feedline::image::jpeg {
namespace {

enum Marker : uint8_t {
  kBaselineFrame = 0xC0,
  kExtendedFrame = 0xC1,
  kProgressiveFrame = 0xC2,
  kHuffmanTables = 0xC4,
  kFirstRestart = 0xD0,
  kEndOfImage = 0xD9,
  kScan = 0xDA,
  kQuantisationTables = 0xDB,
  kRestartInterval = 0xDD,
  kFirstApplication = 0xE0,
  kComment = 0xFE,
};

constexpr int kLongestSide = 65500;
constexpr int kMostBlocksInUnit = 10;
constexpr const char* kTruncated = "the JPEG is truncated";

void require(bool condition, const char* reason) {
  if (!condition) throw Declined(reason);
}

// Reads forward, and declines with `reason` at the end of its bytes.
class Cursor {
 public:
  Cursor(Bytes bytes, const char* reason) : rest_(bytes), reason_(reason) {}

  [[nodiscard]] Bytes rest() const { return rest_; }
  [[nodiscard]] bool done() const { return rest_.empty(); }

  Bytes take(size_t count) {
    require(count <= rest_.size(), reason_);
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }
  int byte() { return take(1)[0]; }
  int word() {
    const Bytes pair = take(2);
    return (pair[0] << 8) | pair[1];
  }
  std::array<int, 2> nibbles() {
    const int both = byte();
    return {both >> 4, both & 15};
  }

  int marker() {
    require(byte() == 0xFF, "stray bytes between JPEG segments");
    int code = byte();
    while (code == 0xFF) code = byte();
    return code;
  }
  Cursor segment() {
    constexpr const char* kReason = "a JPEG segment has the wrong length";
    const int length = word();
    require(length >= 2, kReason);
    return {take(length - 2), kReason};
  }

 private:
  Bytes rest_;
  const char* reason_;
};

struct Component {
  int id = 0;
  int across = 0;
  int down = 0;
  int quantisation_table = 0;
  // For each coefficient, how many low bits the scans so far left out; -1 before its first scan.
  std::array<int, 64> missing_bits{};
};

// The coefficients and bits that a scan carries.
struct Band {
  int first = 0;
  int last = 0;
  int missing_before = 0;
  int missing_after = 0;
};

class Checker {
 public:
  explicit Checker(Bytes file) : file_(file), cursor_(file, kTruncated) {}

  Structure run() {
    require(cursor_.word() == 0xFFD8, "not a JPEG");
    for (int marker = cursor_.marker(); marker != kEndOfImage; marker = cursor_.marker()) {
      read_segment(marker);
    }
    require(!components_.empty(), "the JPEG has no frame");
    for (const Component& component : components_) {
      // libjpeg's guess at what is missing differs from release to release.
      require(std::ranges::count(component.missing_bits, 0) == 64, "the JPEG lacks some scans");
    }
    result_.most_sampling = std::max(most_across_, most_down_);
    result_.end = offset();
    return std::move(result_);
  }

 private:
  [[nodiscard]] size_t offset() const { return file_.size() - cursor_.rest().size(); }

  void read_segment(int marker) {
    if (marker == kBaselineFrame || marker == kExtendedFrame || marker == kProgressiveFrame) {
      progressive_ = marker == kProgressiveFrame;
      read_frame(cursor_.segment());
    } else if (marker == kHuffmanTables) {
      for (Cursor in = cursor_.segment(); !in.done();) read_huffman_table(in);
    } else if (marker == kQuantisationTables) {
      for (Cursor in = cursor_.segment(); !in.done();) read_quantisation_table(in);
    } else if (marker == kRestartInterval) {
      Cursor in = cursor_.segment();
      restart_units_ = in.word();
      require(in.done(), "a JPEG restart interval is malformed");
    } else if (marker == kScan) {
      read_scan(cursor_.segment());
    } else {
      require(marker >> 4 != 0xC, "an arithmetic, lossless or hierarchical JPEG");
      require(marker >> 4 == kFirstApplication >> 4 || marker == kComment,
              "an unexpected JPEG marker");
      cursor_.segment();
    }
  }

  void read_frame(Cursor in) {
    constexpr const char* kReason = "the JPEG frame header is unusual";
    require(components_.empty(), kReason);
    require(in.byte() == 8, "the JPEG does not have 8 bits a sample");
    Size& size = result_.size;
    size.height = in.word();
    size.width = in.word();
    require(size.area() > 0 && std::max(size.width, size.height) <= kLongestSide, kReason);
    const int count = result_.components = in.byte();
    require(count == 1 || count == 3 || count == 4, kReason);
    for (int i = 0; i < count; ++i) {
      const int id = in.byte();
      const auto [across, down] = in.nibbles();
      require(std::ranges::count(components_, id, &Component::id) == 0, kReason);
      require(std::min(across, down) >= 1 && std::max(across, down) <= 4, kReason);
      components_.push_back({id, across, down, in.byte()});
      components_.back().missing_bits.fill(-1);
      most_across_ = std::max(most_across_, across);
      most_down_ = std::max(most_down_, down);
    }
    require(in.done(), kReason);
    for (const Component& component : components_) {
      require(most_across_ % component.across == 0 && most_down_ % component.down == 0,
              "the JPEG has fractional subsampling");
    }
  }

  void read_huffman_table(Cursor& in) {
    constexpr const char* kReason = "a JPEG Huffman table is malformed";
    const auto [is_ac, slot] = in.nibbles();
    require(is_ac <= 1 && slot <= 3, kReason);
    int total = 0;
    int free_codes = 1;
    for (const int count : in.take(16)) {
      total += count;
      free_codes = (free_codes * 2) - count;
      require(free_codes > 0, kReason);  // The code of all ones is reserved.
    }
    require(total >= 1 && total <= 256, kReason);
    const Bytes symbols = in.take(total);
    if (is_ac == 1) {
      ac_tables_.set(slot);
    } else {
      dc_bits_.at(slot) = std::ranges::max(symbols);
      require(dc_bits_.at(slot) <= 15, kReason);
    }
  }

  void read_quantisation_table(Cursor& in) {
    const auto [wide, slot] = in.nibbles();
    require(wide <= 1 && slot <= 3, "a JPEG quantisation table is malformed");
    in.take(wide == 1 ? 128 : 64);
    quantisation_tables_.set(slot);
  }

  void read_scan(Cursor in) {
    constexpr const char* kReason = "a JPEG scan header is unusual";
    const int count = in.byte();
    Cursor selectors(in.take(2 * static_cast<size_t>(count)), kReason);
    const int first = in.byte();
    const int last = in.byte();
    const auto [missing_before, missing_after] = in.nibbles();
    const Band band{first, last, missing_before, missing_after};
    require(count >= 1 && in.done() && allowed(band, count), kReason);

    auto component = components_.begin();
    int blocks_in_unit = 0;
    int64_t units = 0;
    for (int i = 0; i < count; ++i, ++component) {
      component = std::ranges::find(component, components_.end(), selectors.byte(), &Component::id);
      require(component != components_.end(), kReason);
      const auto [dc_slot, ac_slot] = selectors.nibbles();
      check_tables(*component, band, dc_slot, ac_slot);
      advance(*component, band);
      blocks_in_unit += component->across * component->down;
      units = count == 1 ? units_of(component->across, component->down) : units_of(1, 1);
    }
    require(count == 1 || blocks_in_unit <= kMostBlocksInUnit, kReason);
    skip_coded_data(units, !progressive_ && count == result_.components);
  }

  [[nodiscard]] bool allowed(const Band& band, int components) const {
    if (!progressive_) {
      return band.first == 0 && band.last == 63 && band.missing_before + band.missing_after == 0;
    }
    const bool coefficients = band.first == 0
                                  ? band.last == 0
                                  : band.first <= band.last && band.last <= 63 && components == 1;
    return coefficients && band.missing_after <= 13 &&
           (band.missing_before == 0 || band.missing_after == band.missing_before - 1);
  }

  [[nodiscard]] int64_t units_of(int across, int down) const {
    return int64_t{divide_up(result_.size.width * across, 8 * most_across_)} *
           divide_up(result_.size.height * down, 8 * most_down_);
  }

  void check_tables(const Component& component, const Band& band, int dc_slot, int ac_slot) const {
    constexpr const char* kReason = "the JPEG uses a table that it does not define";
    require(dc_slot <= 3 && ac_slot <= 3 && component.quantisation_table <= 3, kReason);
    require(quantisation_tables_.test(component.quantisation_table), kReason);
    if (band.last > 0) require(ac_tables_.test(ac_slot), kReason);
    if (band.first > 0 || band.missing_before > 0) return;
    const std::optional<int> dc_bits = dc_bits_.at(dc_slot);
    require(dc_bits.has_value(), kReason);
    // The one error that coded data can cause: a progressive scan whose DC sum overflows.
    const int64_t blocks = units_of(1, 1) * component.across * component.down;
    require(!progressive_ || blocks << dc_bits.value_or(0) <= INT32_MAX,
            "a very large progressive JPEG");
  }

  static void advance(Component& component, const Band& band) {
    constexpr const char* kReason = "the JPEG's scans are out of order";
    require(band.first == 0 || component.missing_bits[0] >= 0, kReason);
    for (int k = band.first; k <= band.last; ++k) {
      int& missing = component.missing_bits.at(k);
      require(missing == (band.missing_before == 0 ? -1 : band.missing_before), kReason);
      missing = band.missing_after;
    }
  }

  void skip_coded_data(int64_t units, bool keep_intervals) {
    const int64_t count = restart_units_ == 0 ? 1 : divide_up<int64_t>(units, restart_units_);
    for (int64_t i = 0; i < count; ++i) {
      if (i > 0) {
        require(cursor_.marker() == kFirstRestart + ((i - 1) % 8),
                "the JPEG's restart markers are out of order");
      }
      const size_t begin = offset();
      cursor_.take(kernels::find_marker(cursor_.rest()));
      if (keep_intervals) result_.intervals.push_back({begin, offset()});
    }
  }

  Bytes file_;
  Cursor cursor_;
  Structure result_;
  std::vector<Component> components_;
  bool progressive_ = false;
  int most_across_ = 1;
  int most_down_ = 1;
  int restart_units_ = 0;
  std::bitset<4> quantisation_tables_;
  std::bitset<4> ac_tables_;
  // For each defined DC table, the length of its longest value.
  std::array<std::optional<int>, 4> dc_bits_;
};

}  // namespace

Structure check_structure(Bytes file) {
  return Checker(file).run();
}

Size declared_size(Bytes head) {
  try {
    Cursor cursor(head, kTruncated);
    cursor.word();
    while (true) {
      const int marker = cursor.marker();
      Cursor in = cursor.segment();
      if (marker >= kBaselineFrame && marker <= kProgressiveFrame) {
        in.byte();
        const int height = in.word();
        return {in.word(), height};
      }
    }
  } catch (const Declined&) {
    return {};
  }
}

}  // namespace feedline::image::jpeg
