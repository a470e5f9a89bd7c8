#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "io/object.h"
#include "video/video.h"

// All that the engine asks of FFmpeg. The answers come from a module of their own, in ffmpeg/, so
// that nothing else needs FFmpeg's libraries. None of these objects is thread-safe.
namespace feedline::video {

inline constexpr int64_t kNoTime = INT64_MIN;

// Bytes [begin, end) of a file.
struct ByteRange {
  uint64_t begin = 0;
  uint64_t end = 0;
};

// The video stream that the ffmpeg program would choose.
struct Stream {
  std::string codec;
  std::string pixel_format;
  std::vector<uint8_t> extradata;
  Size size;
  std::optional<std::array<int32_t, 9>> display_matrix;
  Ratio tick;
  // Whether the container knows only when packets are decoded.
  bool untimed = false;
  // How many frames the decoder holds back, if the stream was probed.
  int delay = 0;
  Claims claims;
};

struct Packet {
  Bytes data;
  int64_t position = -1;
  int64_t pts = kNoTime;
  int64_t dts = kNoTime;
  int64_t duration = 0;
  bool key = false;
  // It is to be decoded and not displayed.
  bool discarded = false;
  bool corrupt = false;
  // Set if it brings the decoder more than its data, such as a palette.
  const void* extras = nullptr;
};

struct Plane {
  uint8_t* data = nullptr;
  ptrdiff_t stride = 0;
  int row_bytes = 0;
  int rows = 0;
};

struct PixelFormat {
  int id = -1;
  const char* name = "";
  // Whether there are just the planes Y, U and V, in this machine's byte order.
  bool planar_yuv = false;
  int bits = 8;
  int chroma_shift_x = 0;
  int chroma_shift_y = 0;
};

struct Raster {
  std::array<Plane, 4> planes;
  Size size;
  PixelFormat format;
  // FFmpeg's number.
  int matrix = 0;
  bool full_range = false;
};

struct Frame {
  Raster raster;
  // Of the packet that it came from, or negative.
  int64_t tag = -1;
  bool damaged = false;

  // For tags that count packets, of which `last` was the last to be sent.
  [[nodiscard]] int32_t packet(int32_t last) const {
    return tag >= 0 && tag < last ? static_cast<int32_t>(tag) : last;
  }
};

// What a packet's headers say of its picture.
struct Headers {
  Size size;
  const char* pixel_format = "";
  // H.264's and HEVC's picture order count.
  int order = 0;
  bool field = false;
};

class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

class Parser : public Interface {
 public:
  // Packets come in their order, from the first.
  virtual Headers parse(Bytes packet) = 0;
};

struct DecoderSettings {
  // How many frames it holds back to put them in order.
  int delay = 0;
  int64_t max_pixels = 0;
  // The caller knows which frames are exact after a start, and gets all.
  bool gives_all = false;
};

// It works on the caller's thread alone.
class Decoder : public Interface {
 public:
  // Requires that receive() has nothing to give. `rough` is as in Request.
  virtual void send(const Packet& packet, int64_t tag, bool rough) = 0;
  // No packet follows until reset().
  virtual void finish() = 0;
  // Null if it needs a packet, or has finished. Valid until the next call.
  virtual const Frame* receive() = 0;
  virtual void reset() = 0;
  // How many frames it holds back by now. Headers may raise that above its setting.
  [[nodiscard]] virtual int delay() const = 0;
  // What has gone wrong since the last call, if anything.
  virtual std::optional<std::string> trouble() = 0;
};

class Demuxer : public Interface {
 public:
  [[nodiscard]] virtual const Stream& stream() const = 0;
  // Null at the end. Valid until the next call. Throws BadData and StorageError.
  virtual const Packet* next() = 0;
  // From now on these ascending ranges are not read, and packets from them hold nonsense.
  virtual void skim(std::vector<ByteRange> payloads) = 0;
  // Tries to go to a packet that it has given before, or to an earlier one.
  virtual bool seek(int64_t position, int64_t ticks) = 0;
  // Both outlive the demuxer. The parser is null if the codec has none.
  [[nodiscard]] virtual std::unique_ptr<Decoder> decoder(const DecoderSettings& settings) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Parser> parser() const = 0;
};

class Scaler : public Interface {
 public:
  // Unless rows have room for a multiple of this, swscale leaves their last pixels unwritten.
  static constexpr int kRowPixels = 16;

  // To interleaved RGB.
  virtual void to_rgb(const Raster& in, Scaling scaling, const PixelView& out) = 0;
};

// Thread-safe.
class Backend : public Interface {
 public:
  // `format` is the name of one of FFmpeg's demuxers. It reads `stored`, which must outlive it, and
  // nothing else. With `probe` it decodes a little to learn what headers leave out.
  [[nodiscard]] virtual std::unique_ptr<Demuxer> demuxer(const io::Object& stored,
                                                         const char* format, bool probe) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Scaler> scaler() const = 0;
  // In 16.16 fixed point, for limited range: red from V, blue from U, and green's loss to U and V.
  [[nodiscard]] virtual std::array<int, 4> coefficients(int matrix) const = 0;
  [[nodiscard]] virtual std::string version() const = 0;
};

// Loads the module at the first call. Throws Unavailable.
const Backend& backend();

}  // namespace feedline::video

// The module's one entry point. Throws Unavailable if the FFmpeg that it found does not suit it.
extern "C" [[gnu::visibility("default")]] const feedline::video::Backend* feedline_video_backend();
