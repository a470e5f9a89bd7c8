#include "dataset/parquet.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <list>
#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "bindings/bindings.h"

namespace feedline::bindings {
namespace {

using dataset::ParquetCache;
using dataset::ParquetGroup;
using nb::literals::operator""_a;

// `flat` is a `Flat` of sources/parquet/flatten.py, or None.
dataset::ArrowArray borrow_arrow_array(nb::handle flat, std::list<BorrowedBytes>& borrowed) {
  if (flat.is_none()) return {};
  const auto buffer = [&](const char* name) {
    const nb::object value = flat.attr(name);
    return value.is_none() ? Bytes{} : borrowed.emplace_back(value).bytes();
  };
  return {nb::cast<size_t>(flat.attr("length")),
          nb::cast<size_t>(flat.attr("first")),
          buffer("validity"),
          buffer("offsets"),
          nb::cast<bool>(flat.attr("wide")),
          buffer("data")};
}

// Releases the GIL only once, since getting it back from a busy trainer takes milliseconds.
void add_parquet_piece(ParquetGroup& group, size_t rows, const nb::list& flat_columns) {
  struct Borrowed {
    dataset::Cell::Type type;
    dataset::ArrowArray values, paths, lists;
  };
  std::list<BorrowedBytes> borrowed;
  std::vector<Borrowed> arrays;
  for (const nb::handle column : flat_columns) {
    arrays.push_back({nb::cast<dataset::Cell::Type>(column.attr("type")),
                      borrow_arrow_array(column.attr("values"), borrowed),
                      borrow_arrow_array(column.attr("paths"), borrowed),
                      borrow_arrow_array(column.attr("lists"), borrowed)});
  }
  const Unlocked unlocked;
  std::vector<dataset::ParquetColumn> columns;
  for (const auto& [type, values, paths, lists] : arrays) {
    columns.push_back({type, dataset::ParquetStrings(values), dataset::ParquetStrings(paths), {}});
    if (lists.count > 0) columns.back().lists.emplace(lists, std::max(values.count, paths.count));
  }
  group.add(rows, std::move(columns));
}

// The callable is kept as its pickle, because a native thread may be the source's last owner and
// could not release a Python object.
std::vector<dataset::ParquetPick> start_parquet_decoding(
    const std::string& pickled, const std::vector<dataset::Column>& columns, uint64_t places,
    const std::shared_ptr<ParquetCache>& cache, const std::shared_ptr<store::Access>& access) {
  if (PyGILState_GetThisThreadState() == nullptr) {
    throw std::logic_error("Parquet columns must be selected on one of Python's threads");
  }
  const nb::gil_scoped_acquire locked;
  nb::list wanted;
  for (const dataset::Column& column : columns) {
    wanted.append(
        nb::make_tuple(file_system_text(column.name.c_str()), column.media, column.seconds));
  }
  const nb::object start = nb::module_::import_("pickle").attr("loads")(python_bytes(pickled));
  const nb::object answer = start(wanted, places, cache, access);
  if (nb::isinstance<nb::bytes>(answer)) throw BadData(string_of(nb::cast<nb::bytes>(answer)));
  std::vector<dataset::ParquetPick> picks;
  for (const nb::handle each : answer) {
    dataset::ParquetPick& pick = picks.emplace_back();
    pick.all = nb::cast<bool>(each.attr("all"));
    for (const nb::handle part : nb::object(each.attr("parts"))) {
      pick.parts.push_back({nb::cast<size_t>(part[0]), nb::cast<std::string>(part[1])});
    }
  }
  return picks;
}

std::shared_ptr<dataset::Source> make_parquet_source(const nb::list& described, uint64_t run,
                                                     uint64_t least_run, uint64_t place_bytes,
                                                     uint64_t cache_bytes, const nb::bytes& start,
                                                     const store::Home& home, size_t concurrency) {
  std::vector<dataset::ParquetFile> files;
  for (const nb::handle file : described) {
    files.push_back(
        {string_of(nb::cast<nb::bytes>(file[0])), string_of(nb::cast<nb::bytes>(file[1])), {}});
    for (const nb::handle rows : nb::object(file[2])) {
      files.back().group_rows.push_back(nb::cast<uint64_t>(rows));
    }
  }
  return dataset::parquet_source(
      std::move(files), {run, least_run, place_bytes}, cache_bytes,
      [pickled = string_of(start)](const auto& columns, uint64_t places, const auto& cache,
                                   const auto& access) {
        return start_parquet_decoding(pickled, columns, places, cache, access);
      },
      home, {concurrency});
}

}  // namespace

void bind_parquet(nb::module_& module) {
  nb::class_<ParquetGroup>(module, "ParquetGroup")
      .def(nb::init<>())
      .def("add", add_parquet_piece,
           nb::sig("def add(self, rows: int, columns: list[typing.Any], /) -> None"))
      .def_prop_ro("rows", &ParquetGroup::rows)
      .def_prop_ro("held_bytes", &ParquetGroup::held_bytes);
  nb::class_<ParquetCache>(module, "ParquetCache")
      .def("next_request", &ParquetCache::next_request, WithoutGil())
      .def("deliver",
           [](ParquetCache& self, uint64_t group, ParquetGroup& decoded) {
             self.deliver(group, std::exchange(decoded, {}));
           })
      .def(
          "fail",
          [](ParquetCache& self, uint64_t group, const nb::bytes& message, bool damage) {
            self.fail(group, string_of(message), damage);
          },
          "group"_a, "message"_a, "damage"_a)
      .def("close", &ParquetCache::close)
      .def_prop_ro("closed", &ParquetCache::closed);
  module.def("parquet_source", make_parquet_source,
             nb::sig("def parquet_source(files: list[tuple[bytes, bytes, tuple[int, ...]]], "
                     "run: int, least_run: int, place_bytes: int, cache_bytes: int, "
                     "pickled_start: bytes, home: Home, concurrency: int, /) -> DataSource"));
}

}  // namespace feedline::bindings
