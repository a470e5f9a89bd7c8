#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "order/schedule.h"

namespace feedline::bindings {
namespace {

using nb::literals::operator""_a;
using order::Batching;
using order::Schedule;
using Measures = nb::ndarray<const uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

std::shared_ptr<Batching> measured(const std::vector<Measures>& parts,
                                   std::optional<uint32_t> budget) {
  auto batching = std::make_shared<Batching>();
  batching->kind = budget ? Batching::Kind::kPacked : Batching::Kind::kGrouped;
  batching->budget = budget.value_or(0);
  for (const Measures& part : parts) {
    batching->measures.emplace_back(part.data(), part.data() + part.size());
  }
  return batching;
}

std::vector<std::pair<uint32_t, uint64_t>> samples_at(const order::Order& order, uint64_t epoch,
                                                      uint64_t begin, uint64_t end) {
  std::vector<std::pair<uint32_t, uint64_t>> samples;
  for (uint64_t position = begin; position < std::min(end, order.epoch_size()); ++position) {
    const auto [part, index] = order.at(epoch, position);
    samples.emplace_back(part, index);
  }
  return samples;
}

}  // namespace

void bind_order(nb::module_& module) {
  nb::class_<order::Lanes>(module, "Lanes")
      .def(nb::init<uint64_t, uint64_t, uint64_t>(), "run"_a, "columns"_a, "count"_a)
      .def_ro("run", &order::Lanes::run)
      .def_ro("columns", &order::Lanes::columns)
      .def_ro("count", &order::Lanes::count);
  module.def(
      "choose_lanes",
      [](const dataset::Source& source, uint64_t global_batch_size) {
        return order::choose_lanes(source.size(), source.locality(), global_batch_size);
      },
      "source"_a, "global_batch_size"_a);
  nb::class_<order::Part>(module, "OrderPart")
      .def(nb::init<uint64_t, uint64_t, std::optional<order::Lanes>,
                    std::shared_ptr<const dataset::Sharding>>(),
           "samples"_a, "share"_a, "lanes"_a.none(), "sharding"_a.none() = nb::none());
  module.def("choose_shard_lanes", order::choose_shard_lanes, "sharding"_a, "batch_size"_a,
             "ranks"_a);
  nb::class_<order::Order>(module, "Order")
      .def(nb::init<std::vector<order::Part>, uint64_t>(), "parts"_a, "seed"_a)
      .def("samples", samples_at, "epoch"_a, "begin"_a, "end"_a);
  nb::class_<Batching>(module, "Batching")
      .def(nb::init<>())
      .def_static("measured", measured, "parts"_a, "budget"_a.none(),
                  nb::sig("def measured(parts: Sequence[object], budget: int | None) -> Batching"));
  nb::class_<order::Split>(module, "Split")
      .def(nb::init<uint64_t, uint64_t, uint64_t, bool>(), "batch_size"_a, "rank"_a, "world_size"_a,
           "drop_last"_a);
  nb::class_<Schedule>(module, "Schedule")
      .def(nb::init<order::Order, std::shared_ptr<const Batching>, order::Split>(), "order"_a,
           "batching"_a, "split"_a)
      .def(
          "batches_from",
          [](const Schedule& schedule, uint64_t epoch, uint64_t row) {
            return schedule.batches_from({epoch, row});
          },
          "epoch"_a, "row"_a, WithoutGil())
      .def(
          "may_pad_from",
          [](const Schedule& schedule, uint64_t epoch, uint64_t row) {
            return schedule.may_pad_from({epoch, row});
          },
          "epoch"_a, "row"_a);
}

}  // namespace feedline::bindings
