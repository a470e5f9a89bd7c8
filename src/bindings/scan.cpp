#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "bindings/bindings.h"
#include "dataset/columns.h"
#include "dataset/video_cells.h"
#include "video/examination.h"

namespace feedline::bindings {
namespace {

using nb::literals::operator""_a;

// A file or a member of a shard. A large one is read only in the parts that are asked for.
struct MediaFile {
  std::shared_ptr<const dataset::Cell> cell;
};

class MediaReader {
 public:
  MediaReader(const dataset::Source& source, const std::string& column, uint64_t places)
      : reader_(source.select({{column, true, true}}, places)), samples_(source.size()) {}

  [[nodiscard]] std::vector<MediaFile> read(uint64_t sample) const {
    if (sample >= samples_) throw nb::index_error("the source has no sample of that number");
    std::vector<MediaFile> files;
    flatten(std::move(reader_->read(sample).front()), files);
    return files;
  }

 private:
  static void flatten(dataset::Cell cell, std::vector<MediaFile>& files) {
    if (cell.type == dataset::Cell::Type::kList) {
      for (dataset::Cell& item : cell.items) flatten(std::move(item), files);
    } else if (cell.type != dataset::Cell::Type::kNull) {
      files.push_back({std::make_shared<dataset::Cell>(std::move(cell))});
    }
  }

  std::unique_ptr<dataset::Reader> reader_;
  uint64_t samples_;
};

nb::bytes media_content(const MediaFile& file) {
  dataset::Cell whole;
  {
    const Unlocked unlocked;
    whole = dataset::whole_cell(*dataset::content_of(*file.cell));
  }
  return nb::bytes(whole.bytes.data(), whole.bytes.size());
}

}  // namespace

void bind_scan(nb::module_& module) {
  nb::class_<video::Trial>(module, "VideoTrial")
      .def_ro("frames", &video::Trial::frames)
      .def_ro("decoded_frames", &video::Trial::decoded_frames);
  nb::class_<video::Examination>(module, "VideoExamination")
      .def_ro("traits", &video::Examination::traits)
      .def_ro("keyframes", &video::Examination::keyframes)
      .def_ro("open_s", &video::Examination::open_s)
      .def_ro("trials", &video::Examination::trials);
  nb::class_<MediaFile>(module, "MediaFile")
      .def_static(
          "at",
          [](const nb::bytes& path) {
            return MediaFile{
                std::make_shared<dataset::Cell>(dataset::unread_file({path.c_str(), path.size()}))};
          },
          "path"_a)
      .def_prop_ro("name",
                   [](const MediaFile& it) { return file_system_text(it.cell->origin.c_str()); })
      .def(
          "size_bytes", [](const MediaFile& it) { return dataset::content_of(*it.cell)->size(); },
          WithoutGil())
      .def("content", media_content)
      .def(
          "examine_video",
          [](const MediaFile& it, const std::vector<video::Sampler>& samplers, uint64_t key) {
            return video::examine(dataset::content_of(*it.cell), samplers, key);
          },
          "samplers"_a, "key"_a, WithoutGil());
  nb::class_<MediaReader>(module, "MediaReader")
      .def(nb::init<const dataset::Source&, const std::string&, uint64_t>(), "source"_a, "column"_a,
           "places"_a, WithoutGil())
      .def("read", &MediaReader::read, "sample"_a, WithoutGil());
}

}  // namespace feedline::bindings
