#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/interruption.h"
#include "dataset/sidecar.h"
#include "dataset/walked_shards.h"
#include "dataset/webdataset.h"

namespace feedline::bindings {
namespace {

using dataset::ShardList;
using dataset::ShardSummary;
using nb::literals::operator""_a;

std::vector<ShardSummary> summarise_shards(const ShardList& list, const nb::bytes& scratch) {
  constexpr size_t kThreads = 16;
  return interruptibly([&list, folder = string_of(scratch)](dataset::Crew& crew) {
    const auto access = dataset::indexing_access(list.store, crew);
    std::vector<ShardSummary> summaries(list.objects.size());
    const auto summarise = [&](size_t number) {
      summaries[number] = dataset::summarise_shard(list.objects[number], *access,
                                                   folder + "/" + std::to_string(number), crew);
    };
    crew.run(summaries.size(), summarise, kThreads);
    return summaries;
  });
}

}  // namespace

void bind_shards(nb::module_& module) {
  nb::class_<ShardList>(module, "ShardList")
      .def(
          "__init__",
          [](ShardList* self, std::vector<store::Stamped> objects,
             std::shared_ptr<store::Store> store, bool by_shard) {
            if (objects.empty()) throw nb::value_error("there must be at least one shard");
            new (self) ShardList{std::move(objects), std::move(store), by_shard};
          },
          "objects"_a, "store"_a, "by_shard"_a);
  nb::class_<ShardSummary>(module, "ShardSummary")
      .def_ro("samples", &ShardSummary::samples)
      .def_ro("digest", &ShardSummary::digest)
      .def_prop_ro("extensions",
                   [](const ShardSummary& self) { return bytes_of_each(self.extensions); })
      .def_prop_ro("sidecar", [](const ShardSummary& self) { return python_bytes(self.sidecar); });
  module.def("summarise_shards", summarise_shards, "shards"_a, "scratch"_a);
  module.def(
      "open_webdataset",
      [](const ShardList& list, const nb::bytes& cache) {
        return interruptibly([&list, cache = string_of(cache)](dataset::Crew& crew) {
          return dataset::open_webdataset(list, cache, crew);
        });
      },
      "shards"_a, "cache"_a);
  module.def(
      "open_with_sidecars",
      [](const ShardList& list, const std::vector<uint64_t>& counts,
         const std::vector<uint64_t>& digests, const std::vector<nb::bytes>& sidecars,
         const std::vector<nb::bytes>& extensions) {
        return dataset::open_with_sidecars(list, counts, digests, strings_of(sidecars),
                                           strings_of(extensions));
      },
      "shards"_a, "counts"_a, "digests"_a, "sidecars"_a, "extensions"_a);
  module.def(
      "open_walked",
      [](const ShardList& list, const std::vector<uint64_t>& counts, const nb::bytes& cache) {
        return interruptibly([&, cache = string_of(cache)](dataset::Crew& crew) {
          return dataset::open_walked(list, counts, cache, crew);
        });
      },
      "shards"_a, "counts"_a, "cache"_a);
}

}  // namespace feedline::bindings
