#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "dataset/folder.h"
#include "dataset/manifest.h"
#include "dataset/source.h"
#include "dataset/webdataset.h"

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
                                   : nb::object(nb::bytes(cell.bytes.data(), cell.bytes.size()));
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
      .def("describe",
           [](const dataset::Source& self, uint64_t sample) {
             check_sample(sample, self.size());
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

std::string string_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

std::vector<std::string> strings_of(const std::vector<nb::bytes>& list) {
  std::vector<std::string> strings;
  strings.reserve(list.size());
  for (const nb::bytes& each : list) strings.push_back(string_of(each));
  return strings;
}

template <auto Member>
std::vector<nb::bytes> bytes_list(const IndexedSource& self) {
  std::vector<nb::bytes> list;
  for (const std::string& each : self.*Member) list.emplace_back(each.data(), each.size());
  return list;
}

// Runs `open` without the GIL, and lets Python's signal handlers stop it.
template <typename Open>
IndexedSource interruptibly(const Open& open) {
  // Only the main thread runs handlers. Another must not ask for the GIL while Python exits.
  dataset::Crew crew([is_main = ::gettid() == ::getpid()] {
    if (!is_main) return;
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
  const Unlocked unlocked;
  return open(crew);
}

// Paths and names cross as bytes, since they need not be UTF-8.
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
         const nb::bytes& cache) {
        const dataset::FolderOptions options{strings_of(extensions), frame_folders};
        return interruptibly(
            [&options, root = string_of(root), cache = string_of(cache)](dataset::Crew& crew) {
              return dataset::open_folder(root, options, cache, crew);
            });
      },
      "root"_a, "extensions"_a, "frame_folders"_a, "cache"_a);
  module.def(
      "open_manifest",
      [](const nb::bytes& path, const nb::bytes& root, const std::vector<nb::bytes>& columns,
         std::optional<uint8_t> delimiter, std::optional<bool> quotes,
         const std::vector<nb::bytes>& media_extensions, const nb::bytes& encoding,
         const nb::bytes& cache) {
        const dataset::ManifestOptions options{strings_of(columns), delimiter, quotes,
                                               strings_of(media_extensions), string_of(encoding)};
        return interruptibly([&options, path = string_of(path), root = string_of(root),
                              cache = string_of(cache)](dataset::Crew& crew) {
          return dataset::open_manifest(path, root, options, cache, crew);
        });
      },
      "path"_a, "root"_a, "columns"_a, "delimiter"_a.none(), "quotes"_a.none(),
      "media_extensions"_a, "encoding"_a, "cache"_a);
  module.def(
      "open_webdataset",
      [](const std::vector<nb::bytes>& paths, const nb::bytes& cache) {
        if (paths.empty()) throw nb::value_error("there must be at least one shard");
        return interruptibly(
            [paths = strings_of(paths), cache = string_of(cache)](dataset::Crew& crew) {
              return dataset::open_webdataset(paths, cache, crew);
            });
      },
      "paths"_a, "cache"_a);
}

}  // namespace

void bind_dataset(nb::module_& module) {
  bind_reading(module);
  bind_opening(module);
}

}  // namespace feedline::bindings
