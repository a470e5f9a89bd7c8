#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <utility>

#include "bindings/dlpack.h"
#include "io/views.h"
#include "video/open.h"
#include "video/selection.h"
#include "video/traits.h"

namespace feedline::bindings {
namespace {

using video::Claims;
using video::Description;
using video::Timeline;
using video::Video;
using nb::literals::operator""_a;

std::unique_ptr<Video> open_video_file(const std::filesystem::path& path, int64_t max_pixels,
                                       video::Numbering dearest) {
  const Unlocked unlocked;
  return video::open(io::open_object(path.string()), max_pixels, dearest);
}

// The video keeps `content` alive, through keep_alive.
std::unique_ptr<Video> open_video_bytes(const nb::bytes& content, int64_t max_pixels,
                                        video::Numbering dearest) {
  const Bytes bytes = bytes_in(content);
  const Unlocked unlocked;
  return video::open(io::in_memory(bytes, nullptr, "bytes"), max_pixels, dearest);
}

nb::object read_frames(Video& opened, const std::vector<int64_t>& frames, bool channels_last,
                       const std::optional<video::Imitation>& imitation, bool fast,
                       bool more_follow) {
  const Size size = imitation ? imitation->size : opened.description().size;
  const auto frame_bytes = static_cast<size_t>(size.area()) * 3;
  Buffer pixels;
  {
    const Unlocked unlocked;
    const video::Selection selection(frames, opened.timeline());
    pixels = Buffer(frame_bytes * frames.size());
    opened.read({selection.distinct(), precision_of(fast), imitation, more_follow},
                [&](size_t place, const image::Source& frame) {
                  const std::span<const size_t> uses = selection.uses(place);
                  uint8_t* const first = pixels.data() + (uses.front() * frame_bytes);
                  image::render(
                      frame, image::Plan(size, 3), image::Precision::kExact,
                      {first, channels_last ? Layout::kInterleaved : Layout::kPlanar, {}});
                  for (const size_t use : uses.subspan(1)) {
                    std::memcpy(pixels.data() + (use * frame_bytes), first, frame_bytes);
                  }
                });
  }
  std::vector<int64_t> shape{std::ssize(frames), size.height, size.width};
  shape.insert(channels_last ? shape.end() : shape.begin() + 1, 3);
  return to_dlpack(shared(std::move(pixels)), std::move(shape), nb::dtype<uint8_t>());
}

void bind_video_description(nb::module_& module) {
  nb::class_<video::Ratio>(module, "VideoRatio")
      .def_ro("numerator", &video::Ratio::numerator)
      .def_ro("denominator", &video::Ratio::denominator);
  nb::class_<Claims>(module, "VideoClaims")
      .def_ro("stream", &Claims::stream)
      .def_ro("video_streams", &Claims::video_streams)
      .def_ro("frames", &Claims::frames)
      .def_ro("duration_ticks", &Claims::duration_ticks)
      .def_ro("frame_rate", &Claims::frame_rate)
      .def_ro("duration_s", &Claims::duration_s)
      .def_ro("rotate_tag", &Claims::rotate_tag);
  nb::enum_<video::Numbering>(module, "Numbering")
      .value("INDEX", video::Numbering::kIndex)
      .value("PACKETS", video::Numbering::kPackets)
      .value("DECODED", video::Numbering::kDecoded);
  nb::class_<Description>(module, "VideoDescription")
      .def_ro("container", &Description::container)
      .def_ro("codec", &Description::codec)
      .def_ro("pixel_format", &Description::pixel_format)
      .def_prop_ro("size",
                   [](const Description& it) { return std::pair(it.size.width, it.size.height); })
      .def_prop_ro("turn",
                   [](const Description& it) {
                     return it.turn ? std::optional(static_cast<int>(*it.turn)) : std::nullopt;
                   })
      .def_ro("numbering", &Description::numbering)
      .def_ro("hides_frames", &Description::hides_frames)
      .def_ro("orderly", &Description::orderly)
      .def_ro("open_groups", &Description::open_groups)
      .def_ro("matrix", &Description::matrix)
      .def_ro("full_range", &Description::full_range)
      .def_ro("claims", &Description::claims);
  nb::class_<video::Traits>(module, "VideoTraits")
      .def_ro("description", &video::Traits::description)
      .def_ro("frames", &video::Traits::frames)
      .def_ro("duration_s", &video::Traits::duration_s)
      .def_ro("keyframe_interval", &video::Traits::keyframe_interval);
}

}  // namespace

void bind_video(nb::module_& module) {
  bind_video_description(module);
  nb::enum_<video::Scaling>(module, "Scaling")
      .value("FAST_BILINEAR", video::Scaling::kFastBilinear)
      .value("BILINEAR", video::Scaling::kBilinear)
      .value("BICUBIC", video::Scaling::kBicubic);
  nb::class_<video::Imitation>(module, "Imitation")
      .def(nb::init<Size, video::Scaling>(), "size"_a, "scaling"_a);
  // For one thread at a time. The properties are copies, since a revision replaces their source.
  nb::class_<Video>(module, "Video")
      .def_prop_ro("description", [](const Video& it) { return it.description(); })
      .def_prop_ro("traits", video::traits_of)
      .def_prop_ro("frames", [](const Video& it) { return it.timeline().frames(); })
      .def_prop_ro("duration_s", [](const Video& it) { return it.timeline().duration_s(); })
      .def_prop_ro("tick", [](const Video& it) { return it.timeline().tick; })
      .def_prop_ro("end_ticks", [](const Video& it) { return it.timeline().end_ticks; })
      .def_prop_ro("decoded_frames", [](const Video& it) { return it.effort().decoded_frames; })
      .def_prop_ro("seeks", [](const Video& it) { return it.effort().seeks; })
      .def("ticks", [](const Video& it) { return it.timeline().ticks; })
      .def("keyframes", [](const Video& it) { return it.timeline().keyframes; })
      .def("read", read_frames, "frames"_a, "channels_last"_a = false,
           "imitation"_a.none() = nb::none(), "fast"_a = false, "more_follow"_a = false);
  module.attr("MAX_VIDEO_PIXELS") = video::kDefaultMostPixels;
  module.def("open_video_file", open_video_file, "path"_a,
             "max_pixels"_a = video::kDefaultMostPixels, "dearest"_a = video::Numbering::kDecoded);
  module.def("open_video_bytes", open_video_bytes, "content"_a,
             "max_pixels"_a = video::kDefaultMostPixels, "dearest"_a = video::Numbering::kDecoded,
             nb::keep_alive<0, 1>());
}

}  // namespace feedline::bindings
