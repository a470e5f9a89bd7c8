#include "analysis/parts.h"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <vector>

#include "analysis/run.h"

namespace feedline::analysis {
namespace {

using record::Event;
using record::Kind;

enum Part : uint8_t {
  kWait,
  kTransfer,
  kForward,
  kBackward,
  kCollective,
  kOptimizer,
  kEvaluation,
  kOther
};
constexpr std::array kPartNames{"data_wait",  "transfer",  "forward",    "backward",
                                "collective", "optimizer", "evaluation", "other"};

struct Span {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  Part part = kOther;
};

std::optional<Part> part_of(const Event& event, const Steps& steps) {
  switch (event.kind) {
    case Kind::kWait:
    case Kind::kIterate:
      return steps.evaluates(event.name) ? kEvaluation : kWait;
    case Kind::kRelay:
      return kWait;
    case Kind::kPin:
    case Kind::kTransfer:
      return kTransfer;
    case Kind::kBackward:
      return kBackward;
    case Kind::kCollective:
      return kCollective;
    case Kind::kOptimizer:
      return kOptimizer;
    case Kind::kDigest:
      return kOther;
    default:
      return std::nullopt;
  }
}

// A stretch of a step, with the innermost span over it.
struct Piece {
  int64_t length_ns = 0;
  const Span* span = nullptr;
  Part part = kOther;
};

// Whatever happens inside next() is part of the wait.
std::vector<Piece> flatten(std::vector<Span>& spans, int64_t from_ns, int64_t to_ns) {
  std::ranges::sort(spans, {},
                    [](const Span& each) { return std::pair(each.start_ns, -each.end_ns); });
  std::vector<Piece> pieces;
  std::vector<const Span*> open;
  const auto advance = [&](int64_t until_ns) {
    while (from_ns < until_ns) {
      while (!open.empty() && open.back()->end_ns <= from_ns) open.pop_back();
      const Span* const span = open.empty() ? nullptr : open.back();
      const int64_t end_ns = span == nullptr ? until_ns : std::min(span->end_ns, until_ns);
      pieces.push_back({end_ns - from_ns, span, span == nullptr ? kOther : span->part});
      from_ns = end_ns;
    }
  };
  for (const Span& span : spans) {
    advance(span.start_ns);
    const bool waits = !open.empty() && open.back()->end_ns >= span.end_ns &&
                       (open.back()->part == kWait || open.back()->part == kEvaluation);
    if (!waits) open.push_back(&span);
  }
  advance(to_ns);
  return pieces;
}

// The forward pass has no hook, which would disturb torch.compile. It is what leads up to a
// backward pass, from the last wait, backward pass or optimizer step. An optimizer that is given a
// closure runs both passes inside its own span.
void find_forward(std::vector<Piece>& pieces) {
  const Span* backward = nullptr;
  for (Piece& piece : pieces | std::views::reverse) {
    const bool in_closure =
        backward != nullptr && piece.part == kOptimizer && piece.span->end_ns >= backward->end_ns;
    if (piece.part == kBackward) {
      backward = piece.span;
    } else if (backward != nullptr && (piece.span == nullptr || in_closure)) {
      piece.part = kForward;
    } else if (piece.part == kWait || piece.part == kEvaluation || piece.part == kOptimizer) {
      backward = nullptr;
    }
  }
}

// The script's work on an evaluation batch lies between that loader's waits.
void find_evaluation(std::vector<Piece>& pieces) {
  bool evaluating = false;
  for (Piece& piece : pieces) {
    if (piece.part == kOther || piece.part == kTransfer || piece.part == kCollective) {
      if (evaluating) piece.part = kEvaluation;
    } else {
      evaluating = piece.part == kEvaluation;
    }
  }
}

}  // namespace

Parts measure_parts(const record::LogReader& log, const Steps& steps) {
  Parts parts;
  std::array<Histogram, kPartNames.size()> host_s;
  std::vector<Span> spans;
  size_t step = 1;
  const auto end_steps = [&](int64_t before_ns) {
    for (; step < steps.edges_ns.size() && steps.edges_ns[step] < before_ns; ++step) {
      std::vector<Piece> pieces = flatten(spans, steps.edges_ns[step - 1], steps.edges_ns[step]);
      find_forward(pieces);
      find_evaluation(pieces);
      std::array<int64_t, kPartNames.size()> sums_ns{};
      for (const Piece& piece : pieces) sums_ns.at(piece.part) += piece.length_ns;
      for (size_t part = 0; part < sums_ns.size(); ++part)
        host_s.at(part).add(seconds(sums_ns.at(part)));
      spans.clear();
    }
  };

  const Window window = steps.window();
  for (const Event& event : log.events()) {
    if (!is_whole(event) || !window.covers(event.end_ns)) continue;
    if (event.kind == Kind::kDevice) {
      parts.device_s[log.name(event.name)].add(static_cast<double>(event.value) * 1e-9);
    }
    const std::optional<Part> part = part_of(event, steps);
    if (!part || event.thread != steps.thread) continue;
    end_steps(event.end_ns);
    spans.push_back({event.start_ns, event.end_ns, *part});
    if (part == kBackward) ++parts.backward_passes;
    if (part == kCollective) {
      parts.collectives_s[log.name(event.name)].add(seconds(event.end_ns - event.start_ns));
    }
  }
  end_steps(std::numeric_limits<int64_t>::max());
  for (size_t part = 0; part < host_s.size(); ++part) {
    if (host_s.at(part).sum() > 0) parts.host_s[kPartNames.at(part)] = host_s.at(part);
  }
  return parts;
}

}  // namespace feedline::analysis
