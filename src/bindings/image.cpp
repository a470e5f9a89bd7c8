#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/unique_ptr.h>

#include <utility>

#include "bindings/bindings.h"
#include "bindings/dlpack.h"
#include "image/jpeg/source.h"
#include "image/open.h"
#include "image/render.h"

namespace feedline::bindings {
namespace {

using image::Plan;
using image::Source;
using nb::literals::operator""_a;
using TableValues = nb::ndarray<nb::ro, nb::shape<-1, 256>, nb::c_contig, nb::device::cpu>;

// Owns a kernels::ValueTable's values, and knows their type.
class Table {
 public:
  explicit Table(const TableValues& values)
      : values_(Buffer::copy_of({static_cast<const uint8_t*>(values.data()), values.nbytes()})),
        dtype_(values.dtype()),
        channels_(values.shape(0)) {
    if (dtype_.bits != 8 && dtype_.bits != 16 && dtype_.bits != 32) {
      throw nb::value_error("a table's values must have 1, 2 or 4 bytes");
    }
  }

  [[nodiscard]] kernels::ValueTable view() const { return {values_.data(), dtype_.bits / 8U}; }
  [[nodiscard]] nb::dlpack::dtype dtype() const { return dtype_; }
  [[nodiscard]] size_t channels() const { return channels_; }

 private:
  Buffer values_;
  nb::dlpack::dtype dtype_;
  size_t channels_;
};

nb::object render(const Source& source, const Plan& plan, bool fast, bool channels_last,
                  const Table* table) {
  if (table != nullptr && std::cmp_not_equal(table->channels(), plan.channels())) {
    throw nb::value_error("the table has another number of channels than the image");
  }
  const kernels::ValueTable values = table != nullptr ? table->view() : kernels::ValueTable{};
  const Layout layout = channels_last ? Layout::kInterleaved : Layout::kPlanar;
  Buffer buffer(plan.size().area() * plan.channels() * values.value_bytes);
  {
    const Unlocked unlocked;
    image::render(source, plan, precision_of(fast), {buffer.data(), layout, values});
  }
  return to_dlpack(std::move(buffer), plan.size(), plan.channels(), layout,
                   table != nullptr ? table->dtype() : nb::dtype<uint8_t>());
}

// Interleaved samples, as Pillow's tobytes() gives them.
nb::bytes render_bytes(const Source& source, const Plan& plan, bool fast) {
  auto bytes = nb::steal<nb::bytes>(
      PyBytes_FromStringAndSize(nullptr, plan.size().area() * plan.channels()));
  if (!bytes.is_valid()) throw nb::python_error();
  void* const data = PyBytes_AsString(bytes.ptr());
  {
    const Unlocked unlocked;
    image::render(source, plan, precision_of(fast), {data, Layout::kInterleaved, {}});
  }
  return bytes;
}

void bind_sources(nb::module_& module) {
  nb::class_<Source>(module, "Source")
      .def("plan", [](const Source& source) { return Plan(source.size(), source.channels()); })
      .def("decoded", image::DecodedSource::of, WithoutGil());
  nb::class_<image::DecodedSource, Source>(module, "DecodedSource")
      .def_static(
          "copy_of",
          [](nb::handle samples, int width, int height, int channels) {
            return image::DecodedSource::copy_of(BorrowedBytes(samples).bytes(), {width, height},
                                                 channels);
          },
          "samples"_a, "width"_a, "height"_a, "channels"_a);
  using image::jpeg::JpegSource;
  nb::class_<JpegSource, Source>(module, "JpegSource")
      .def_prop_ro("encoded_size", [](const JpegSource& source) { return source.encoded().size(); })
      .def("encoded", [](const JpegSource& source) { return python_bytes(source.encoded()); });

  module.def("open_file", image::open_file, "path"_a, "max_pixels"_a, WithoutGil());
  module.def(
      "open_bytes",
      [](nb::handle data, int64_t max_pixels) {
        const BorrowedBytes borrowed(data);
        const Unlocked unlocked;
        return image::open(Buffer::copy_of(borrowed.bytes()), max_pixels);
      },
      "data"_a, "max_pixels"_a);
}

}  // namespace

void bind_image(nb::module_& module) {
  bind_sources(module);
  nb::class_<Table>(module, "Table")
      .def(nb::init<TableValues>(), "values"_a,
           nb::sig("def __init__(self, values: object) -> None"));
  module.def("render", render, "source"_a, "plan"_a, "fast"_a, "channels_last"_a, "table"_a.none(),
             nb::sig("def render(source: Source, plan: Plan, fast: bool, channels_last: bool, "
                     "table: Table | None) -> object"));
  module.def("render_bytes", render_bytes, "source"_a, "plan"_a, "fast"_a);
}

}  // namespace feedline::bindings
