#include <fcntl.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "bindings/bindings.h"
#include "dataset/columns.h"
#include "dataset/video_cells.h"
#include "pack/output.h"
#include "scan/file_list.h"
#include "scan/survey.h"
#include "video/examination.h"

namespace feedline::bindings {
namespace {

using nb::literals::operator""_a;
using scan::Medium;

nb::bytes media_content(const Medium& medium) {
  dataset::Cell whole;
  {
    const Unlocked unlocked;
    whole = dataset::whole_cell(*dataset::content_of(medium.cell));
  }
  return python_bytes(whole.bytes);
}

void save_medium(const Medium& medium, const std::filesystem::path& path) {
  const Descriptor file(path, O_WRONLY | O_CREAT | O_EXCL);
  pack::Output output(file, 0);
  output.put(*dataset::content_of(medium.cell));
  output.finish();
}

void bind_medium(nb::module_& module) {
  nb::class_<video::Trial>(module, "VideoTrial")
      .def_ro("frames", &video::Trial::frames)
      .def_ro("decoded_frames", &video::Trial::decoded_frames);
  nb::class_<video::Examination>(module, "VideoExamination")
      .def_ro("traits", &video::Examination::traits)
      .def_ro("keyframes", &video::Examination::keyframes)
      .def_ro("open_s", &video::Examination::open_s)
      .def_ro("trials", &video::Examination::trials);
  nb::class_<Medium>(module, "MediaFile")
      .def_static(
          "at",
          [](const nb::bytes& path) {
            return std::make_shared<Medium>(dataset::unread_file(string_of(path)));
          },
          "path"_a)
      .def_prop_ro("name",
                   [](const Medium& it) { return file_system_text(it.cell.origin.c_str()); })
      .def_rw("extension", &Medium::extension)
      .def_prop_ro("plain_size",
                   [](const Medium& it) -> std::optional<std::pair<int, int>> {
                     if (!it.header) return std::nullopt;
                     return std::pair(it.header->size.width, it.header->size.height);
                   })
      .def(
          "size_bytes", [](const Medium& it) { return dataset::content_of(it.cell)->size(); },
          WithoutGil())
      .def("content", media_content)
      .def("save", save_medium, "path"_a, WithoutGil())
      .def(
          "set_content",
          [](Medium& it, nb::handle content) {
            it.cell.bytes = Buffer::copy_of(BorrowedBytes(content).bytes());
            it.cell.type = dataset::Cell::Type::kBytes;
          },
          "content"_a)
      .def(
          "set_path",
          [](Medium& it, const nb::bytes& path) {
            it.cell = dataset::unread_file(string_of(path));
          },
          "path"_a)
      .def(
          "examine_video",
          [](const Medium& it, const std::vector<video::Sampler>& samplers, uint64_t key) {
            return video::examine(dataset::content_of(it.cell), samplers, key);
          },
          "samplers"_a, "key"_a, WithoutGil());
}

void bind_sample_reader(nb::module_& module) {
  using Names = std::vector<std::string>;
  nb::class_<scan::Fault>(module, "SampleFault")
      .def_prop_ro("message",
                   [](const scan::Fault& it) { return file_system_text(it.message.c_str()); })
      .def_ro("is_unreadable", &scan::Fault::is_unreadable);
  nb::class_<scan::Sample>(module, "WholeSample")
      .def_ro("number", &scan::Sample::number)
      .def_ro("media", &scan::Sample::media)
      .def_ro("faults", &scan::Sample::faults);
  nb::class_<scan::SampleReader>(module, "SampleReader")
      .def(
          "__init__",
          [](scan::SampleReader* self, const dataset::Source& source, bool of_members, Names media,
             Names stems, Names values, bool is_ragged, const std::optional<nb::bytes>& root,
             Names extensions, uint64_t places) {
            scan::Layout layout{of_members,           std::move(media), std::move(stems),
                                std::move(values),    is_ragged,        std::nullopt,
                                std::move(extensions)};
            if (root) layout.root = string_of(*root);
            const Unlocked unlocked;
            new (self) scan::SampleReader(source, std::move(layout), places);
          },
          "source"_a, "of_members"_a, "media"_a, "stems"_a, "values"_a, "is_ragged"_a,
          "root"_a.none(), "extensions"_a, "places"_a)
      .def_prop_ro("is_far", &scan::SampleReader::is_far)
      .def("cancel", &scan::SampleReader::cancel)
      .def(
          "read",
          [](const scan::SampleReader& it, uint64_t number) {
            if (number >= it.size())
              throw nb::index_error("the source has no sample of that number");
            scan::Sample sample = it.begin(number);
            it.add_media(sample);
            return sample;
          },
          "sample"_a, WithoutGil());
  module.def(
      "file_list",
      [](const std::vector<nb::bytes>& paths, std::shared_ptr<store::Store> store) {
        return scan::file_list(strings_of(paths), std::move(store));
      },
      "paths"_a, "store"_a);
}

void bind_survey(nb::module_& module) {
  using scan::CaptionCounts;
  using scan::ImageCounts;
  using scan::Survey;
  nb::enum_<scan::Check>(module, "ImageCheck")
      .value("HEADERS", scan::Check::kHeaders)
      .value("STRUCTURE", scan::Check::kStructure)
      .value("PIXELS", scan::Check::kPixels);
  nb::class_<ImageCounts>(module, "ImageCounts")
      .def_ro("formats", &ImageCounts::formats)
      .def_ro("modes", &ImageCounts::modes)
      .def_ro("resolutions", &ImageCounts::resolutions)
      .def_ro("orientations", &ImageCounts::orientations)
      .def_ro("width", &ImageCounts::width)
      .def_ro("height", &ImageCounts::height)
      .def_ro("size_bytes", &ImageCounts::size_bytes);
  nb::class_<CaptionCounts>(module, "CaptionCounts")
      .def_ro("empty", &CaptionCounts::empty)
      .def_ro("characters", &CaptionCounts::characters)
      .def_ro("words", &CaptionCounts::words);
  nb::class_<Survey>(module, "Survey")
      .def(nb::init<std::shared_ptr<const scan::SampleReader>, std::vector<std::string>,
                    scan::Check, int64_t>(),
           "reader"_a, "captions"_a, "check"_a, "most_pixels"_a)
      .def("begin_round", &Survey::begin_round, "samples"_a)
      .def("end_round", &Survey::end_round)
      .def("next", &Survey::next, WithoutGil())
      .def("stop", &Survey::stop)
      .def_prop_ro("images", &Survey::images)
      .def_prop_ro("captions", &Survey::captions)
      .def_prop_ro("without_media", &Survey::without_media);
}

}  // namespace

void bind_scan(nb::module_& module) {
  bind_medium(module);
  bind_sample_reader(module);
  bind_survey(module);
}

}  // namespace feedline::bindings
