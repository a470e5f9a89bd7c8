#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>

#include "bindings/bindings.h"
#include "pack/assembly.h"
#include "pack/dealing.h"
#include "pack/stager.h"
#include "pack/tar_header.h"

namespace feedline::bindings {
namespace {

using nb::literals::operator""_a;

std::pair<uint64_t, uint64_t> spooled_samples_and_bytes(const pack::Spool& spool) {
  const std::vector<uint64_t> sizes = spool.sizes();
  return {sizes.size() - std::ranges::count(sizes, 0), std::reduce(sizes.begin(), sizes.end())};
}

}  // namespace

void bind_pack(nb::module_& module) {
  using pack::Assembly;
  using pack::Spool;
  using pack::Stager;
  nb::class_<pack::Naming>(module, "MemberNaming")
      .def(nb::init<bool, bool, std::optional<std::string>, std::optional<std::string>,
                    std::map<std::string, std::string>, std::vector<std::string>>(),
           "keeps_members"_a, "writes_json"_a, "caption"_a.none(), "label"_a.none(), "stems"_a,
           "dropped"_a);
  nb::class_<Spool>(module, "Spool")
      .def(nb::init<std::filesystem::path, uint64_t>(), "folder"_a, "samples"_a)
      .def("samples_and_bytes", spooled_samples_and_bytes, WithoutGil())
      .def("sync", &Spool::sync, WithoutGil());
  nb::class_<pack::Held>(module, "HeldSample").def_ro("sample", &pack::Held::sample);
  nb::class_<Stager>(module, "Stager")
      .def(nb::init<std::shared_ptr<const scan::SampleReader>, std::shared_ptr<Spool>, pack::Naming,
                    int64_t, int64_t>(),
           "reader"_a, "spool"_a.none(), "naming"_a, "most_short_side"_a, "most_pixels"_a)
      .def("next", &Stager::next, "lane"_a, WithoutGil())
      .def("add", &Stager::add, "lane"_a, "held"_a, WithoutGil())
      .def("stop", &Stager::stop)
      .def_prop_ro("taken", &Stager::taken)
      .def_prop_ro("resumed", &Stager::resumed)
      .def_prop_ro("stamp", &Stager::stamp);
  nb::class_<Assembly>(module, "ShardAssembly")
      .def(nb::init<std::shared_ptr<Spool>, uint64_t, std::optional<uint64_t>>(), "spool"_a,
           "shards"_a, "seed"_a.none(), WithoutGil())
      .def("samples_of", &Assembly::samples_of, "shard"_a)
      .def("write", &Assembly::write, "shard"_a, "path"_a, WithoutGil())
      .def("release", &Assembly::release, "shard"_a, WithoutGil())
      .def("stop", &Assembly::stop);
  module.def(
      "deal_to_shards",
      [](const std::vector<uint64_t>& sizes, uint64_t shards, std::optional<uint64_t> seed) {
        return pack::deal(sizes, shards, seed);
      },
      "sizes"_a, "shards"_a, "seed"_a.none());
  module.def(
      "tar_header",
      [](const std::string& name, uint64_t size) {
        return python_bytes(pack::tar_header(name, size));
      },
      "name"_a, "size"_a);
}

}  // namespace feedline::bindings
