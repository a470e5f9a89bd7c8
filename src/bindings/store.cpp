#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/interruption.h"
#include "dataset/index_cache.h"
#include "store/listing.h"

namespace feedline::bindings {
namespace {

using nb::literals::operator""_a;
using store::Stamped;
using store::Store;
using SharedStore = std::shared_ptr<Store>;

// Runs task(access, 0) to task(access, count - 1), as many at once as the store allows.
template <typename Task>
void for_each_object(const SharedStore& store, size_t count, const Task& task) {
  interruptibly([&](dataset::Crew& crew) {
    const auto access = dataset::indexing_access(store, crew);
    crew.run(count, [&](size_t number) { task(*access, number); }, store->settings().concurrency);
  });
}

std::vector<Stamped> stamp_each(const SharedStore& store, const std::vector<nb::bytes>& locations) {
  std::vector<Stamped> objects;
  objects.reserve(locations.size());
  for (const nb::bytes& each : locations) objects.push_back({string_of(each), {}});
  for_each_object(store, objects.size(), [&](const store::Access& access, size_t number) {
    objects[number].stamp = access.stamp(objects[number].location);
  });
  return objects;
}

// None for an object that is refused.
std::vector<std::optional<nb::bytes>> read_each(const SharedStore& store,
                                                const std::vector<nb::bytes>& locations,
                                                uint64_t most_bytes) {
  const std::vector<std::string> names = strings_of(locations);
  std::vector<std::optional<Buffer>> contents(names.size());
  for_each_object(store, names.size(), [&](const store::Access& access, size_t number) {
    const std::string& name = names[number];
    try {
      if (!store::is_remote(name) && !io::version_of(name)) return;
      contents[number] = access.fetch_up_to({name, {}}, 0, most_bytes, access.check());
    } catch (const store::Refused&) {
      return;
    }
  });
  std::vector<std::optional<nb::bytes>> result;
  result.reserve(names.size());
  for (const auto& each : contents)
    result.push_back(each ? std::optional(python_bytes(*each)) : std::nullopt);
  return result;
}

// Through the cache, side by side.
std::vector<nb::bytes> read_ranges(const store::Access& access, const Stamped& object,
                                   const std::vector<std::pair<uint64_t, uint64_t>>& ranges) {
  constexpr size_t kThreads = 16;
  std::vector<Buffer> contents(ranges.size());
  interruptibly([&](dataset::Crew& crew) {
    const store::Check check = [&crew, own = access.check()] {
      own();
      crew.check();
    };
    const auto read = [&](size_t number) {
      contents[number] = access.read(object, ranges[number].first, ranges[number].second, check);
    };
    crew.run(ranges.size(), read, kThreads);
  });
  std::vector<nb::bytes> result;
  result.reserve(ranges.size());
  for (Buffer& each : contents) result.push_back(python_bytes(std::exchange(each, {})));
  return result;
}

std::vector<std::pair<nb::bytes, Stamped>> list_folder(Store& store, const nb::bytes& folder,
                                                       const nb::bytes& start, bool deep) {
  const std::string place = string_of(folder);
  std::vector<store::Listed> found;
  interruptibly([&, first = string_of(start)](dataset::Crew& crew) {
    store::list(
        store, place, first, deep, [&crew] { crew.check(); },
        [&](store::Listed each) { found.push_back(std::move(each)); });
  });
  std::vector<std::pair<nb::bytes, Stamped>> result;
  result.reserve(found.size());
  for (const auto& [name, stamp] : found) {
    result.emplace_back(python_bytes(name), Stamped{store::joined(place, name), stamp});
  }
  return result;
}

void bind_objects(nb::module_& module) {
  nb::class_<Stamped>(module, "Stamped")
      .def(
          "__init__",
          [](Stamped* self, const nb::bytes& location, std::optional<uint64_t> size, uint64_t tag) {
            new (self)
                Stamped{string_of(location), {size.value_or(store::Stamp::kUnknownSize), tag}};
          },
          "location"_a, "size"_a.none(), "tag"_a)
      .def_prop_ro("location",
                   [](const Stamped& self) { return file_system_text(self.location.c_str()); })
      .def_prop_ro("size",
                   [](const Stamped& self) {
                     const uint64_t size = self.stamp.size;
                     return size == store::Stamp::kUnknownSize ? std::nullopt : std::optional(size);
                   })
      .def_prop_ro("tag", [](const Stamped& self) { return self.stamp.tag; });
  module.def(
      "shown",
      [](const nb::bytes& location) {
        return file_system_text(store::shown(string_of(location)).c_str());
      },
      "location"_a);
  nb::class_<store::Home>(module, "Home")
      .def_static("of", store::Home::of, "store"_a, "data_set"_a, WithoutGil());
  nb::class_<store::Access>(module, "Access")
      .def_static(
          "uncached",
          [](SharedStore store) {
            return std::make_shared<store::Access>(store::Home{std::move(store), nullptr});
          },
          "store"_a)
      .def("cancel", &store::Access::cancel)
      .def("read_ranges", read_ranges, "object"_a, "ranges"_a);
}

void bind_meter(nb::module_& module) {
  using store::Meter;
  nb::class_<Meter> meter(module, "Meter");
  for (const auto& [name, counter] : {std::pair{"requests", &Meter::requests},
                                      {"retries", &Meter::retries},
                                      {"hedges", &Meter::hedges},
                                      {"connections", &Meter::connections},
                                      {"network_bytes", &Meter::network_bytes},
                                      {"cache_hit_bytes", &Meter::cache_hit_bytes},
                                      {"cache_written_bytes", &Meter::cache_written_bytes}}) {
    meter.def_prop_ro(name,
                      [member = counter](const Meter& self) { return (self.*member).load(); });
  }
  meter.def("clear", &Meter::clear)
      .def(
          "latency_s",
          [](const Meter& self, double fraction) {
            const auto time = self.latencies.quantile(fraction);
            return time ? std::optional(time->count()) : std::nullopt;
          },
          "fraction"_a);
}

}  // namespace

void bind_store(nb::module_& module) {
  bind_meter(module);
  nb::class_<Store> store(module, "Store");
  bind_objects(module);
  store
      .def_static(
          "make",
          [](size_t concurrency, uint32_t retries, double timeout_s, bool hedge,
             std::string endpoint, const nb::bytes& ca_file, const nb::bytes& cache_folder,
             uint64_t cache_bytes, bool requester_pays) {
            return std::make_shared<Store>(store::Settings{
                concurrency, retries, timeout_s, hedge, std::move(endpoint), string_of(ca_file),
                string_of(cache_folder), cache_bytes, requester_pays});
          },
          "concurrency"_a, "retries"_a, "timeout_s"_a, "hedge"_a, "endpoint"_a, "ca_file"_a,
          "cache_folder"_a, "cache_bytes"_a, "requester_pays"_a = false)
      .def_prop_ro("meter", &Store::meter)
      .def_prop_ro("cache_fault",
                   [](Store& self) { return file_system_text(self.cache_fault().c_str()); })
      .def("stamp_each", stamp_each, "locations"_a)
      .def("read_each", read_each, "locations"_a, "most_bytes"_a)
      .def("list_folder", list_folder, "folder"_a, "start"_a, "deep"_a)
      .def(
          "read",
          [](const SharedStore& self, const Stamped& object, uint64_t offset,
             std::optional<uint64_t> size) {
            return python_bytes(interruptibly([&](dataset::Crew& crew) {
              const auto access = dataset::indexing_access(self, crew);
              return access->fetch_up_to(object, offset, size.value_or(store::Want::kAll),
                                         access->check());
            }));
          },
          "object"_a, "offset"_a, "size"_a.none())
      .def(
          "put",
          [](Store& self, const nb::bytes& location, const nb::bytes& path) {
            interruptibly(
                [&self, to = string_of(location), from = string_of(path)](dataset::Crew& crew) {
                  self.put(to, *io::open_object(from), [&crew] { crew.check(); });
                });
          },
          "location"_a, "path"_a)
      .def(
          "remove",
          [](Store& self, const nb::bytes& location) {
            interruptibly([&self, name = string_of(location)](dataset::Crew& crew) {
              self.remove(name, [&crew] { crew.check(); });
            });
          },
          "location"_a);
}

}  // namespace feedline::bindings
