#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <utility>

#include "bindings/dlpack.h"
#include "loader/region_field.h"
#include "loader/stages.h"

namespace feedline::bindings {
namespace {

using loader::Block;
using loader::Placement;
using recipe::Job;
using nb::literals::operator""_a;

// Of shape (count, numbers in an item).
template <typename Number, typename Item>
nb::object table_of(const std::vector<Item>& items) {
  constexpr int64_t kItemBytes = sizeof(Item);
  constexpr int64_t kNumberBytes = sizeof(Number);
  Buffer buffer(std::max<size_t>(items.size(), 1) * kItemBytes);
  std::ranges::copy(std::as_bytes(std::span(items)), reinterpret_cast<std::byte*>(buffer.data()));
  return to_dlpack(shared(std::move(buffer)), {std::ssize(items), kItemBytes / kNumberBytes},
                   nb::dtype<Number>());
}

struct EncodedJpeg {
  nb::object bytes;
  nb::str origin;
  int width = 0;
  int height = 0;
};

// One output's deferred samples. Their results lie end to end, in the order of `slots`.
struct DeferredBatch {
  std::vector<size_t> slots;
  std::vector<recipe::Shape> shapes;
  std::vector<Placement> placements;
  // The jobs number the files behind the blocks. Only a field's first output holds its files.
  std::vector<nb::object> blocks;
  std::vector<EncodedJpeg> files;
  nb::object jobs;
};

EncodedJpeg take_file(loader::Value& value) {
  const auto size = static_cast<int64_t>(value.bytes.size());
  return {to_dlpack(shared(std::move(value.bytes)), {size}, nb::dtype<uint8_t>()),
          file_system_text(value.origin.c_str()), value.deferred->file_size.width,
          value.deferred->file_size.height};
}

DeferredBatch take_deferred(loader::Batch& batch, size_t output) {
  DeferredBatch taken;
  for (auto& [block, size, used] : std::exchange(batch.arenas.at(output).parts, {})) {
    taken.blocks.push_back(
        to_dlpack(std::move(block), {static_cast<int64_t>(used)}, nb::dtype<uint8_t>()));
  }
  std::vector<Job> jobs;
  int64_t next_file = std::ssize(taken.blocks);
  int64_t values = 0;
  for (size_t slot = 0; slot < batch.slots.size(); ++slot) {
    std::vector<loader::Value>& made = batch.slots[slot].values;
    if (output >= made.size() || !made[output].deferred) continue;
    loader::Value& value = made[output];
    taken.slots.push_back(slot);
    taken.shapes.push_back(value.shape);
    taken.placements.push_back(value.deferred->placement);
    if (value.bytes.size() != 0) taken.files.push_back(take_file(value));
    for (Job job : value.deferred->jobs) {
      if (value.deferred->placement == Placement::kDecode) job.pixels_buffer = next_file++;
      job.out_offset = std::exchange(values, values + job.out_values());
      jobs.push_back(job);
    }
  }
  taken.jobs = table_of<int64_t>(jobs);
  return taken;
}

// The job and its weights, which are buffer 1. None unless the device can do all of the plan.
std::optional<std::pair<nb::object, nb::object>> job_for_frames(const image::Plan& plan,
                                                                int64_t frames) {
  const recipe::Remainder remainder(plan);
  if (!remainder.is_all()) return std::nullopt;
  Job job = remainder.on_source(frames, Layout::kInterleaved);
  job.weights_buffer = 1;
  return std::pair(table_of<int64_t>(std::vector{job}), table_of<int32_t>(remainder.weights()));
}

// The file of a video, for another decoder to read. It keeps its input alive.
struct VideoFile {
  std::shared_ptr<const io::Object> object;
};

nb::bytes read_video_file(const VideoFile& file, uint64_t offset, size_t most) {
  const uint64_t size = file.object->size();
  const Buffer buffer(std::min<uint64_t>(most, size - std::min(offset, size)));
  size_t done = 0;
  if (buffer.size() != 0) {
    const Unlocked unlocked;
    done = file.object->read_at(offset, {buffer.data(), buffer.size()});
  }
  return nb::bytes(buffer.data(), done);
}

void bind_deferred(nb::module_& module) {
  nb::enum_<Placement>(module, "Placement")
      .value("CPU", Placement::kCpu)
      .value("NORMALIZE", Placement::kNormalize)
      .value("TRANSFORM", Placement::kTransform)
      .value("DECODE", Placement::kDecode);
  nb::class_<EncodedJpeg>(module, "EncodedJpeg")
      .def_ro("capsule", &EncodedJpeg::bytes)
      .def_ro("origin", &EncodedJpeg::origin)
      .def_ro("width", &EncodedJpeg::width)
      .def_ro("height", &EncodedJpeg::height);
  nb::class_<DeferredBatch>(module, "DeferredBatch")
      .def_ro("slots", &DeferredBatch::slots)
      .def_ro("shapes", &DeferredBatch::shapes)
      .def_ro("placements", &DeferredBatch::placements)
      .def_ro("blocks", &DeferredBatch::blocks)
      .def_ro("files", &DeferredBatch::files)
      .def_ro("jobs", &DeferredBatch::jobs);
  module.def("take_deferred", take_deferred, "batch"_a, "output"_a);
  module.def("job_for_frames", job_for_frames, "plan"_a, "frames"_a);
  module.def(
      "region_field",
      [](std::vector<recipe::View> views, bool fast, bool upright, int64_t max_pixels,
         bool hands_on_files) {
        return loader::region_field(std::move(views), {precision_of(fast), upright, max_pixels},
                                    hands_on_files);
      },
      "views"_a, "fast"_a, "upright"_a, "max_pixels"_a, "hands_on_files"_a);
}

}  // namespace

void bind_device(nb::module_& module) {
  bind_deferred(module);
  nb::class_<Block>(module, "Block")
      .def_prop_ro("address",
                   [](const Block& it) { return reinterpret_cast<uintptr_t>(it.data()); })
      .def_prop_ro("size_bytes", &Block::size)
      .def("dedicate", &Block::dedicate);
  module.def(
      "block_at",
      [](const loader::Stages& stages, uintptr_t address) { return stages.block_at(address); },
      "stages"_a, "address"_a,
      nb::sig("def block_at(stages: Stages, address: int) -> Block | None"));
  nb::class_<VideoFile>(module, "VideoFile")
      .def_prop_ro("size_bytes", [](const VideoFile& file) { return file.object->size(); })
      .def("read_at", read_video_file, "offset"_a, "most"_a);
  module.def(
      "video_file",
      [](const std::shared_ptr<loader::VideoInput>& input) {
        const Unlocked unlocked;
        return VideoFile{loader::file_of(input)};
      },
      "input"_a);
}

}  // namespace feedline::bindings
