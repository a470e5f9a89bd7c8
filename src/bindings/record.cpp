#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include "base/digest.h"
#include "base/text.h"
#include "bindings/bindings.h"
#include "record/own_io.h"
#include "record/recorder.h"
#include "record/tally.h"

namespace feedline::bindings {
namespace {

// A sample is known by its index or its key. Anything else is passed over.
void emit_identities(record::Name loader, const nb::typed<nb::sequence, nb::object>& samples) {
  if (!record::recording(record::Kind::kIdentity)) return;
  const int64_t time_ns = record::now_ns();
  for (const nb::handle sample : samples) {
    int64_t index = 0;
    std::string_view key;
    uint64_t identity = 0;
    if (nb::try_cast(sample, key)) {
      identity = digest(bytes_of(key));
    } else if (nb::try_cast(sample, index)) {
      identity = static_cast<uint64_t>(index);
    } else {
      return;
    }
    record::emit(
        {time_ns, time_ns, identity, record::thread_id(), loader, 0, record::Kind::kIdentity});
  }
}

}  // namespace

void bind_record(nb::module_& module) {
  using nb::literals::operator""_a;
  using record::Kind;
  nb::enum_<Kind>(module, "Kind")
      .value("RANK", Kind::kRank)
      .value("ITERATE", Kind::kIterate)
      .value("WORKER", Kind::kWorker)
      .value("WAIT", Kind::kWait)
      .value("STEP", Kind::kStep)
      .value("DIGEST", Kind::kDigest)
      .value("FETCH", Kind::kFetch)
      .value("READ", Kind::kRead)
      .value("DECODE", Kind::kDecode)
      .value("TRANSFORM", Kind::kTransform)
      .value("COLLATE", Kind::kCollate)
      .value("VIDEO_OPEN", Kind::kVideoOpen)
      .value("VIDEO_DECODE", Kind::kVideoDecode)
      .value("SAMPLE", Kind::kSample)
      .value("NOTE", Kind::kNote)
      .value("FACT", Kind::kFact)
      .value("SEND", Kind::kSend)
      .value("RECEIVE", Kind::kReceive)
      .value("PIN", Kind::kPin)
      .value("TRANSFER", Kind::kTransfer)
      .value("TASK", Kind::kTask)
      .value("DELIVER", Kind::kDeliver)
      .value("EPOCH", Kind::kEpoch)
      .value("RELAY", Kind::kRelay)
      .value("BACKWARD", Kind::kBackward)
      .value("OPTIMIZER", Kind::kOptimizer)
      .value("COLLECTIVE", Kind::kCollective)
      .value("DEVICE", Kind::kDevice)
      .value("BUILD", Kind::kBuild)
      .value("FINGERPRINT", Kind::kFingerprint)
      .value("DEATH", Kind::kDeath)
      .value("ASSEMBLE", Kind::kAssemble)
      .value("OUTLINE", Kind::kOutline)
      .value("PROBE", Kind::kProbe)
      .value("LOSS", Kind::kLoss);
  module.attr("NO_GRAD") = record::kNoGrad;
  module.attr("EXHAUSTED") = record::kExhausted;
  module.attr("WHOLE_BATCH") = record::kWholeBatch;
  module.attr("FIRST") = record::kFirst;
  module.attr("CHOSEN") = record::kChosen;
  module.attr("LASTING") = record::kLasting;
  module.def("create_budget", record::Budget::create, "folder"_a, "limit_bytes"_a);
  module.def("start_recording", record::start, "folder"_a);
  module.def("now_ns", record::now_ns);
  module.def("intern", record::intern, "text"_a);
  module.def("emit",
             nb::overload_cast<Kind, record::Name, int64_t, uint64_t, uint8_t>(record::emit),
             "kind"_a, "name"_a, "start_ns"_a, "value"_a = 0, "flags"_a = 0);
  module.def(
      "mark",
      [](Kind kind, record::Name name, uint64_t value, std::optional<int64_t> at_ns) {
        const int64_t time_ns = at_ns ? *at_ns : record::now_ns();
        record::emit({time_ns, time_ns, value, record::thread_id(), name, 0, kind});
      },
      "kind"_a, "name"_a = 0, "value"_a = 0, "at_ns"_a = nb::none());
  module.def(
      "emit_text",
      [](const nb::bytes& text) { return record::emit_text({text.c_str(), text.size()}); },
      "text"_a);
  module.def("emit_identities", emit_identities, "loader"_a, "samples"_a);
  module.def(
      "pack_size",
      [](uint64_t width, uint64_t height, uint64_t frames) {
        return record::pack_size({width, height, frames});
      },
      "width"_a, "height"_a, "frames"_a = 0);
  module.def(
      "read_own_io",
      [](bool whole_process) {
        const auto counts = record::read_own_io(whole_process);
        return counts
                   ? std::optional(std::tuple(counts->bytes, counts->calls, counts->device_bytes))
                   : std::nullopt;
      },
      "whole_process"_a);

  nb::class_<record::Tally>(module, "Tally")
      .def(nb::init<const std::filesystem::path&>(), "path"_a)
      .def("add", &record::Tally::add, "label"_a)
      .def("count", &record::Tally::count, "label"_a)
      .def("counts", [](const record::Tally& tally) {
        nb::typed<nb::dict, nb::str, int> counts{nb::dict()};
        for (const auto& [label, count] : tally.counts()) {
          counts[file_system_text(label.c_str())] = count;
        }
        return counts;
      });
}

}  // namespace feedline::bindings
