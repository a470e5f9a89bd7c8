#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/interruption.h"
#include "dataset/folder.h"
#include "dataset/manifest.h"
#include "dataset/source.h"

namespace feedline::bindings {
namespace {

using dataset::Cell;
using dataset::IndexedSource;
using nb::literals::operator""_a;

// A reader trusts its caller with the sample's number, and Python is not trusted.
struct CheckedReader {
  std::unique_ptr<dataset::Reader> reader;
  uint64_t samples;
};

void check_sample(uint64_t sample, uint64_t samples) {
  if (sample >= samples) throw nb::index_error("the source has no sample of that number");
}

nb::list cell_tuples(const std::vector<Cell>& cells) {
  nb::list tuples;
  for (const Cell& cell : cells) {
    const nb::object content = cell.type == Cell::Type::kList
                                   ? nb::object(cell_tuples(cell.items))
                                   : nb::object(python_bytes(cell.bytes));
    tuples.append(nb::make_tuple(cell.type, content, file_system_text(cell.origin.c_str())));
  }
  return tuples;
}

void bind_reading(nb::module_& module) {
  nb::enum_<Cell::Type>(module, "CellType")
      .value("NULL", Cell::Type::kNull)
      .value("STRING", Cell::Type::kString)
      .value("UNTYPED", Cell::Type::kUntyped)
      .value("JSON", Cell::Type::kJson)
      .value("BYTES", Cell::Type::kBytes)
      .value("LIST", Cell::Type::kList);
  nb::class_<dataset::Locality>(module, "Locality")
      .def_ro("run", &dataset::Locality::run)
      .def_ro("least_run", &dataset::Locality::least_run)
      .def_ro("place_bytes", &dataset::Locality::place_bytes);
  nb::class_<dataset::Sharding>(module, "ShardLayout")
      .def_ro("starts", &dataset::Sharding::starts)
      .def_ro("streamed", &dataset::Sharding::streamed);
  nb::class_<CheckedReader>(module, "DataReader")
      .def(
          "read",
          [](const CheckedReader& self, uint64_t sample) {
            check_sample(sample, self.samples);
            std::vector<Cell> cells;
            {
              const Unlocked unlocked;
              cells = self.reader->read(sample);
            }
            return cell_tuples(cells);
          },
          nb::sig("def read(self, sample: int, /) -> list[tuple[CellType, typing.Any, str]]"))
      .def("cancel", [](const CheckedReader& self) { self.reader->cancel(); });
  nb::class_<dataset::Source>(module, "DataSource")
      .def("__len__", &dataset::Source::size)
      .def_prop_ro("locality", &dataset::Source::locality)
      .def_prop_ro("sharding", &dataset::Source::sharding,
                   nb::sig("def sharding(self, /) -> ShardLayout | None"))
      .def("describe",
           [](const dataset::Source& self, uint64_t sample) {
             if (!self.sharding() || !self.sharding()->streamed) check_sample(sample, self.size());
             return file_system_text(self.describe(sample).c_str());
           })
      .def(
          "select",
          [](const dataset::Source& self, const std::vector<std::pair<std::string, bool>>& wanted,
             uint64_t places) {
            std::vector<dataset::Column> columns;
            columns.reserve(wanted.size());
            for (const auto& [name, media] : wanted) columns.push_back({name, media});
            return CheckedReader{self.select(columns, places), self.size()};
          },
          "columns"_a, "places"_a = 1, WithoutGil());
}

template <auto Member>
std::vector<nb::bytes> bytes_list(const IndexedSource& self) {
  return bytes_of_each(self.*Member);
}

void bind_opening(nb::module_& module) {
  const nb::exception<dataset::CacheError> cache_error(module, "CacheError");
  nb::class_<IndexedSource>(module, "IndexedSource")
      .def_prop_ro("source", [](const IndexedSource& self) { return self.source; })
      .def_ro("digest", &IndexedSource::digest)
      .def_prop_ro("columns", bytes_list<&IndexedSource::columns>)
      .def_prop_ro("classes", bytes_list<&IndexedSource::classes>)
      .def_prop_ro("warnings", bytes_list<&IndexedSource::warnings>);
  module.def(
      "open_folder",
      [](const nb::bytes& root, const std::vector<nb::bytes>& extensions, bool frame_folders,
         const std::shared_ptr<store::Store>& store, const nb::bytes& cache) {
        const dataset::FolderOptions options{strings_of(extensions), frame_folders};
        return interruptibly(
            [&, root = string_of(root), cache = string_of(cache)](dataset::Crew& crew) {
              return dataset::open_folder(root, options, store, cache, crew);
            });
      },
      "root"_a, "extensions"_a, "frame_folders"_a, "store"_a, "cache"_a);
  module.def(
      "open_manifest",
      [](const nb::bytes& path, const nb::bytes& root, const std::vector<nb::bytes>& columns,
         std::optional<uint8_t> delimiter, std::optional<bool> quotes,
         const std::vector<nb::bytes>& media_extensions, const nb::bytes& encoding,
         const std::shared_ptr<store::Store>& store, const nb::bytes& cache) {
        const dataset::ManifestOptions options{strings_of(columns), delimiter, quotes,
                                               strings_of(media_extensions), string_of(encoding)};
        return interruptibly([&, path = string_of(path), root = string_of(root),
                              cache = string_of(cache)](dataset::Crew& crew) {
          return dataset::open_manifest(path, root, options, store, cache, crew);
        });
      },
      "path"_a, "root"_a, "columns"_a, "delimiter"_a.none(), "quotes"_a.none(),
      "media_extensions"_a, "encoding"_a, "store"_a, "cache"_a);
}

}  // namespace

void bind_dataset(nb::module_& module) {
  bind_reading(module);
  bind_opening(module);
}

}  // namespace feedline::bindings
