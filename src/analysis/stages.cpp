#include "analysis/stages.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/crew.h"

namespace feedline::analysis {
namespace {

using record::Event;
using record::Kind;

// The fact that the hooks record after each batch.
constexpr std::string_view kReadBytes = "read bytes";

// By record::Job: what a piece does outside the stages in it.
constexpr std::array kPieceStages{"", "fields:native", "fields:python", "assemble"};

// Converting a video's frames is the image engine's work, which records it as decoding.
constexpr uint32_t kVideoPixels = UINT32_MAX;

struct StageKind {
  const char* word = nullptr;
  bool named = false;
};

StageKind stage_kind(Kind kind) {
  switch (kind) {
    case Kind::kFetch:
      return {"other"};
    case Kind::kRead:
      return {"read", true};
    case Kind::kDecode:
      return {"decode", true};
    case Kind::kVideoOpen:
      return {"video_open", true};
    case Kind::kVideoDecode:
      return {"video_decode", true};
    case Kind::kTransform:
      return {"transform", true};
    case Kind::kCollate:
      return {"collate", true};
    case Kind::kAssemble:
      return {"hand_over:assemble"};
    case Kind::kSend:
      return {"hand_over:send"};
    case Kind::kReceive:
      return {"hand_over:receive"};
    case Kind::kPin:
      return {"pin"};
    case Kind::kTransfer:
      return {"transfer"};
    default:
      return {};
  }
}

// Reads a log backwards. So a span comes before the spans inside it, and memory follows only their
// depth.
class Walk {
 public:
  Walk(const Process& process, const Scope& scope)
      : process_(process),
        scope_(scope),
        seats_(find_seats(process.log)),
        delivered_(scope.loader, scope.window) {
    work_.busy_s_by_period.resize(scope.window.periods());
    work_.read_bytes_by_period.resize(scope.window.periods());
  }

  Work finish() && {
    const std::span<const Event> events = process_.log.events();
    for (size_t i = events.size(); i-- > 0;) {
      if (is_whole(events[i])) visit(events[i]);
    }
    for (auto& [id, thread] : threads_) {
      close_all(thread);
    }
    name_stages();
    for (const auto& [key, times] : notes_) {
      work_.add_note(process_.log.name(key.first), process_.log.text(key.second), times);
    }
    for (const auto& [name, values] : facts_) work_.facts[process_.log.name(name)].merge(values);
    return std::move(work_);
  }

 private:
  struct Tallied {
    Stage stage;
    // Nanoseconds of looks at the stack, by the line's text. Zero is no line.
    std::map<uint64_t, double> looks_ns;
  };
  struct Span {
    int64_t start_ns = 0;
    bool belongs = false;  // To the loader.
    bool counts = false;   // It belongs, and its outermost span ends within the window.
    bool in_fetch = false;
    Tallied* tallied = nullptr;
    double self_s = 0;
    // It, or a span around it, has told of a video. A stand-in's spans tell the same again.
    bool in_video = false;
  };
  struct Sample {
    int64_t start_ns = 0;
    double images = 0;
    double frames = 0;
    // One piece of a sample. Its images may be in another.
    bool partial = false;
  };
  struct Thread {
    std::vector<Span> open;
    std::optional<Sample> sample;
    // A piece's header, pixels and size are events of their own, and together one call.
    Tallied* decoding = nullptr;
    double decoding_s = 0;
  };

  void visit(const Event& event) {
    delivered_.visit(event);
    switch (event.kind) {
      case Kind::kPiece:
        return visit_piece(event);
      case Kind::kLoaded:
        if (delivered_.has(event)) time_sample(event);
        return;
      case Kind::kLine:
      case Kind::kSample:
      case Kind::kNote:
      case Kind::kFact:
        return visit_remark(event);
      default:
        if (event.kind == Kind::kWait || stage_kind(event.kind).word != nullptr) visit_span(event);
    }
  }

  // For an event with no span around it.
  [[nodiscard]] Span surroundings(const Event& event) const {
    const bool belongs = belongs_alone(event);
    return {0, belongs, belongs && scope_.window.covers(event.end_ns)};
  }

  [[nodiscard]] bool belongs_alone(const Event& event) const {
    const bool on_helper_thread = event.thread != process_.log.header().pid;
    if (process_.owner) return event.kind == Kind::kFetch || on_helper_thread;
    if (event.kind == Kind::kWait || event.kind == Kind::kReceive)
      return event.name == scope_.loader;
    if (event.kind == Kind::kPin && event.name != 0) return event.name == scope_.loader;
    if (event.kind == Kind::kPin || event.kind == Kind::kTransfer) {
      return scope_.main && (event.flags & record::kNoGrad) == 0;
    }
    return scope_.main && on_helper_thread && !seats_.contains(event.thread);
  }

  void visit_piece(const Event& event) {
    Thread& thread = threads_[event.thread];
    close_all(thread);
    Span span{event.start_ns, event.name == scope_.loader, delivered_.has(event), true};
    const record::Job job = record::unpack_piece(event.value).job;
    if (span.counts && job != record::Job::kRead) {
      span.tallied =
          &stages_[(static_cast<uint32_t>(event.kind) << 16) | static_cast<uint8_t>(job)];
      span.self_s = seconds(event.end_ns - event.start_ns);
      thread.sample = Sample{.start_ns = event.start_ns, .partial = true};
    }
    thread.open.push_back(span);
  }

  void visit_span(const Event& event) {
    Thread& thread = threads_[event.thread];
    close_spans(thread, event.start_ns);
    const Span parent = thread.open.empty() ? surroundings(event) : thread.open.back();
    const bool is_batch = event.kind == Kind::kFetch && !parent.in_fetch;
    if (is_batch && parent.belongs) count_batch(event, parent.counts);
    Span span{event.start_ns, parent.belongs, parent.counts, parent.in_fetch || is_batch};
    if (span.counts && event.kind != Kind::kWait) {
      const auto name = stage_kind(event.kind).named ? event.name : record::Name{0};
      const bool is_pixels = parent.in_video && event.kind == Kind::kDecode;
      const bool is_video = event.kind == Kind::kVideoOpen || event.kind == Kind::kVideoDecode;
      span.in_video = parent.in_video || (is_video && event.value != 0);
      span.tallied =
          &stages_[is_pixels ? kVideoPixels : (static_cast<uint32_t>(event.kind) << 16) | name];
      span.self_s = seconds(event.end_ns - event.start_ns);
      if (parent.tallied != nullptr) thread.open.back().self_s -= span.self_s;
      const bool in_piece = thread.sample && thread.sample->partial && !thread.open.empty();
      if (in_piece && event.kind == Kind::kDecode && name == 0 && !is_pixels)
        thread.decoding = span.tallied;
      if (event.value != 0 && !(parent.in_video && (is_video || is_pixels)))
        count_value(event, thread, span.tallied->stage);
    }
    thread.open.push_back(span);
  }

  static void close_spans(Thread& thread, int64_t before_ns) {
    for (; !thread.open.empty() && thread.open.back().start_ns > before_ns;
         thread.open.pop_back()) {
      const Span& span = thread.open.back();
      if (span.tallied == nullptr) continue;
      if (span.tallied == thread.decoding) {
        thread.decoding_s += span.self_s;
      } else {
        span.tallied->stage.self_s.add(span.self_s);
      }
    }
  }

  void close_all(Thread& thread) {
    close_spans(thread, -1);
    close_sample(thread);
    if (Tallied* const decoding = std::exchange(thread.decoding, nullptr)) {
      decoding->stage.self_s.add(std::exchange(thread.decoding_s, 0));
    }
  }

  void count_batch(const Event& event, bool counts) {
    work_.add_busy_time(event, scope_.window, 1);
    const std::optional<int64_t> next_ns = std::exchange(next_batch_ns_, event.start_ns);
    if (!counts) return;
    work_.batch_s.add(seconds(event.end_ns - event.start_ns));
    work_.cpu_s += static_cast<double>(event.value) * 1e-9;
    if (process_.owner && next_ns) work_.idle_s.add(seconds(*next_ns - event.end_ns));
  }

  void count_value(const Event& event, Thread& thread, Stage& stage) {
    if (thread.sample && thread.sample->start_ns > event.end_ns) close_sample(thread);
    const record::MediaSize size = record::unpack_size(event.value);
    if (event.kind == Kind::kRead || event.kind == Kind::kTransfer) {
      stage.amount += static_cast<double>(event.value);
    } else if (event.kind == Kind::kDecode) {
      work_.facts["image width"].add(static_cast<double>(size.width));
      work_.facts["image height"].add(static_cast<double>(size.height));
      if (thread.sample) ++thread.sample->images;
    } else if (event.kind == Kind::kVideoOpen) {
      work_.facts["seconds to open a video"].add(seconds(event.end_ns - event.start_ns));
      if (size.width != 0) work_.facts["video width"].add(static_cast<double>(size.width));
      if (size.height != 0) work_.facts["video height"].add(static_cast<double>(size.height));
      if (size.frames != 0) work_.facts["video frames"].add(static_cast<double>(size.frames));
    } else if (event.kind == Kind::kVideoDecode && thread.sample) {
      thread.sample->frames += static_cast<double>(event.value);
    }
  }

  void close_sample(Thread& thread) {
    if (!thread.sample) return;
    const auto [start_ns, images, frames, partial] = *thread.sample;
    if (!partial || images > 0) work_.facts["images in a sample"].add(images);
    if (!partial || frames > 0) work_.facts["frames in a sample"].add(frames);
    thread.sample.reset();
  }

  // A remark lies inside a span, and has none inside it. A look at the stack is written by another
  // thread, a little out of turn, so it must close nothing.
  void visit_remark(const Event& event) {
    Thread& thread = threads_[event.thread];
    const auto inside_out = thread.open | std::views::reverse;
    const auto around = std::ranges::find_if(
        inside_out, [&](const Span& each) { return each.start_ns <= event.end_ns; });
    const Span span = around != inside_out.end() ? *around : surroundings(event);
    if (!((event.flags & record::kLasting) != 0 ? span.belongs : span.counts)) return;
    if (event.kind == Kind::kLine) {
      if (span.tallied == nullptr) return;
      span.tallied->looks_ns[event.value] += static_cast<double>(event.end_ns - event.start_ns);
    } else if (event.kind == Kind::kNote) {
      ++notes_[{event.name, event.value}];
    } else if (event.kind == Kind::kFact) {
      count_fact(event);
    } else {
      count_sample(event, thread);
    }
  }

  void count_fact(const Event& event) {
    const auto [values, is_new] = facts_.try_emplace(event.name);
    if (is_new && process_.log.name(event.name) == kReadBytes) read_bytes_ = event.name;
    values->second.add(static_cast<double>(event.value));
    if (event.name == read_bytes_ && scope_.window.covers(event.end_ns)) {
      work_.read_bytes_by_period[scope_.window.period_of(event.end_ns)] +=
          static_cast<double>(event.value);
    }
  }

  void count_sample(const Event& event, Thread& thread) {
    close_sample(thread);
    if ((event.flags & record::kWholeBatch) == 0) thread.sample = Sample{event.start_ns};
    time_sample(event);
  }

  void time_sample(const Event& event) {
    const double duration_s = seconds(event.end_ns - event.start_ns);
    if ((event.flags & record::kWholeBatch) == 0) {
      work_.sample_s.add(duration_s);
      if ((event.flags & record::kFirst) != 0) work_.first_sample_s.add(duration_s);
    }
    const auto& slowest = work_.slowest;
    if (event.value != 0 &&
        (slowest.size() < Work::kSlowest || duration_s > slowest.back().duration_s)) {
      work_.add_slow({process_.log.text(event.value), duration_s, process_.log.header().pid});
    }
  }

  // A stage's time is exact, and the looks divide it among the lines.
  void name_stages() {
    for (const auto& [key, tallied] : stages_) {
      const std::string name = key == kVideoPixels
                                   ? "video_pixels"
                                   : stage_name(process_.log, static_cast<Kind>(key >> 16),
                                                static_cast<record::Name>(key));
      work_.stages[name].self_s.merge(tallied.stage.self_s);
      work_.stages[name].amount += tallied.stage.amount;
      double all_ns = 0;
      for (const auto& [text, look_ns] : tallied.looks_ns) all_ns += look_ns;
      for (const auto& [text, look_ns] : tallied.looks_ns) {
        if (text == 0 || look_ns == 0) continue;
        work_.lines[{name, process_.log.text(text)}] +=
            tallied.stage.self_s.sum() * look_ns / all_ns;
      }
    }
  }

  const Process& process_;
  const Scope& scope_;
  std::unordered_map<uint32_t, Seat> seats_;
  Delivered delivered_;
  Work work_;
  std::unordered_map<uint32_t, Thread> threads_;
  std::unordered_map<uint32_t, Tallied> stages_;  // By kind and name.
  std::map<std::pair<record::Name, uint64_t>, uint64_t> notes_;
  std::map<record::Name, Histogram> facts_;
  std::optional<record::Name> read_bytes_;
  std::optional<int64_t> next_batch_ns_;
};

}  // namespace

std::string stage_name(const record::LogReader& log, Kind kind, record::Name name) {
  if (kind == Kind::kPiece) return kPieceStages.at(name);
  const StageKind stage = stage_kind(kind);
  if (stage.word == nullptr) return "";
  const bool has_name = stage.named && (name != 0 || kind == Kind::kTransform);
  return has_name ? std::string(stage.word).append(":").append(log.name(name)) : stage.word;
}

Work measure_work(const Process& process, const Scope& scope) {
  return Walk(process, scope).finish();
}

}  // namespace feedline::analysis
