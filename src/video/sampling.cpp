#include "video/sampling.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <sstream>
#include <string>

#include "base/error.h"
#include "base/random.h"

namespace feedline::video {
namespace {

// Keeps these draws apart from those of the transform, which has the same key.
constexpr uint64_t kSamplingStream = 0x6672616D6573;

std::string seconds_text(double time_s) {
  std::ostringstream text;
  text.precision(9);
  text << time_s << " s";
  return text.str();
}

// Matroska and manifests round times to milliseconds, so times this close are the same time.
double slack_s(const Timeline& timeline) {
  const double mean_s = timeline.duration_s() / static_cast<double>(timeline.frames());
  return std::clamp(mean_s / 4, 0.0, 0.000501);
}

// How many of the frames start before this time.
int64_t frames_before(const Timeline& timeline, double time_s) {
  int64_t low = 0;
  int64_t high = timeline.frames();
  while (low < high) {
    const int64_t middle = low + ((high - low) / 2);
    if (timeline.time_s(middle) < time_s) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

int64_t frame_on_display(const Timeline& timeline, double time_s) {
  return std::max<int64_t>(frames_before(timeline, time_s + slack_s(timeline)) - 1, 0);
}

// Halves go to the even neighbour, as in NumPy and torch.
int64_t rounded_quotient(int64_t dividend, int64_t divisor) {
  const int64_t quotient = dividend / divisor;
  const int64_t twice_left = 2 * (dividend % divisor);
  const bool up = twice_left > divisor || (twice_left == divisor && quotient % 2 == 1);
  return quotient + (up ? 1 : 0);
}

// Adds one clip to `chosen` for each call.
class ClipChooser {
 public:
  ClipChooser(const Sampler& sampler, const Timeline& timeline, Stretch stretch, int64_t clip,
              uint64_t key, std::vector<int64_t>& chosen)
      : sampler_(sampler),
        timeline_(timeline),
        stretch_(stretch),
        clip_(clip),
        random_(derive(derive(key, kSamplingStream), clip)),
        chosen_(chosen) {}

  void operator()(const Uniform& rule) {
    const int64_t frames = stretch_.frames;
    if (frames < rule.frames) return add_run(0, rule.frames, 1);
    const int64_t gaps = std::max<int64_t>((rule.frames * sampler_.clips) - 1, 1);
    for (int64_t place = 0; place < rule.frames; ++place) {
      if (rule.random) {
        const int64_t low = place * frames / rule.frames;
        add(low + below(((place + 1) * frames / rule.frames) - low));
      } else {
        add(rounded_quotient(dealt(place) * (frames - 1), gaps));
      }
    }
  }

  void operator()(const Window& rule) {
    const int64_t room =
        std::max<int64_t>(stretch_.frames - 1 - ((rule.frames - 1) * rule.stride), 0);
    const Ratio share = share_of_room(rule.start);
    int64_t start = room * share.numerator / share.denominator;
    if (rule.start == Start::kRandom) start = below(room + 1);
    if (rule.start == Start::kFirst) start = clip_ * rule.frames * rule.stride;
    add_run(start, rule.frames, rule.stride);
  }

  void operator()(const TimedWindow& rule) {
    const double start_s = start_of(rule);
    const double last_s = start_s + (static_cast<double>(rule.frames - 1) / rule.fps);
    if (!sampler_.repeats_last && last_s > start_s && !is_inside(last_s)) {
      refuse("lasts " + seconds_text(stretch_.end_s - stretch_.start_s) +
             ", and the sampler needs more than " + seconds_text(last_s - stretch_.start_s));
    }
    for (int64_t place = 0; place < rule.frames; ++place) {
      add(on_display(start_s + (static_cast<double>(place) / rule.fps)));
    }
  }

  void operator()(const TimedSpread& rule) {
    if (stretch_.frames < rule.min_frames) return add_run(0, rule.min_frames, 1);
    const double wanted = (stretch_.end_s - stretch_.start_s + slack_s(timeline_)) * rule.fps;
    auto count = static_cast<int64_t>(
        std::clamp(wanted, static_cast<double>(rule.min_frames),
                   static_cast<double>(std::min(rule.max_frames, stretch_.frames))));
    count -= count % rule.multiple;
    const int64_t gaps = std::max<int64_t>((count * sampler_.clips) - 1, 1);
    for (int64_t place = 0; place < count; ++place) add(nearest({dealt(place), gaps}));
  }

  void operator()(const Listed& rule) {
    const int64_t length = std::ssize(rule.frames) / sampler_.clips;
    for (const int64_t frame : std::span(rule.frames).subspan(clip_ * length, length)) {
      if (frame < 0 || frame >= stretch_.frames) {
        throw BadData("frame " + std::to_string(frame) + " was asked for, but " + subject() +
                      " has frames 0 to " + std::to_string(stretch_.frames - 1) +
                      ". Ask for those only, or use a sampler such as fl.Uniform");
      }
      add(frame);
    }
  }

 private:
  void add(int64_t frame) { chosen_.push_back(stretch_.first + frame); }

  void add_run(int64_t start, int64_t count, int64_t stride) {
    const int64_t needed = start + ((count - 1) * stride) + 1;
    if (needed > stretch_.frames && !sampler_.repeats_last) {
      refuse("has " + std::to_string(stretch_.frames) + " of the " + std::to_string(needed) +
             " frames that the sampler needs");
    }
    for (int64_t place = 0; place < count; ++place) {
      add(std::min(start + (place * stride), stretch_.frames - 1));
    }
  }

  int64_t below(int64_t bound) { return static_cast<int64_t>(random_.below(bound)); }

  // The points of all clips are spread together, and dealt to the clips in turn.
  [[nodiscard]] int64_t dealt(int64_t place) const { return (place * sampler_.clips) + clip_; }

  // For kCenter and kEven.
  [[nodiscard]] Ratio share_of_room(Start start) const {
    if (start == Start::kEven && sampler_.clips > 1) return {clip_, sampler_.clips - 1};
    return {(2 * clip_) + 1, 2 * sampler_.clips};
  }

  [[nodiscard]] bool is_inside(double time_s) const {
    return time_s < stretch_.end_s - slack_s(timeline_);
  }

  // Frames count from the stretch's first, here and below.
  [[nodiscard]] double begins_s(int64_t frame) const {
    if (frame >= stretch_.frames) return stretch_.end_s;
    return std::max(timeline_.time_s(stretch_.first + frame), stretch_.start_s);
  }

  [[nodiscard]] int64_t on_display(double time_s) const {
    return std::clamp<int64_t>(frame_on_display(timeline_, time_s) - stretch_.first, 0,
                               stretch_.frames - 1);
  }

  // A window starts with a frame, so that at a divisor of the video's rate its steps are equal.
  double start_of(const TimedWindow& rule) {
    if (rule.start == Start::kFirst) {
      return stretch_.start_s + (static_cast<double>(clip_ * rule.frames) / rule.fps);
    }
    const double latest_s =
        stretch_.end_s - slack_s(timeline_) - (static_cast<double>(rule.frames - 1) / rule.fps);
    const int64_t last = std::clamp<int64_t>(
        frames_before(timeline_, latest_s) - 1 - stretch_.first, 0, stretch_.frames - 1);
    const double time_s =
        rule.start == Start::kRandom
            ? random_.uniform(begins_s(0), begins_s(last + 1))
            : std::lerp(begins_s(0), begins_s(last), share_of_room(rule.start).value());
    return begins_s(std::min(on_display(time_s), last));
  }

  // To a share of the time from the first frame to the last. Whole numbers make ties exact.
  [[nodiscard]] int64_t nearest(Ratio share) const {
    const auto ticks = std::span(timeline_.ticks).subspan(stretch_.first, stretch_.frames);
    const auto position = [&](int64_t tick) {
      return (__int128_t{tick} - ticks.front()) * share.denominator;
    };
    const __int128_t target = (__int128_t{ticks.back()} - ticks.front()) * share.numerator;
    const int64_t after =
        std::ranges::partition_point(ticks, [&](int64_t tick) { return position(tick) < target; }) -
        ticks.begin();
    if (after == 0) return 0;
    const __int128_t late = position(ticks[after]) - target;
    const __int128_t early = target - position(ticks[after - 1]);
    return late < early || (late == early && after % 2 == 0) ? after : after - 1;
  }

  [[nodiscard]] std::string subject() const {
    if (stretch_.frames == timeline_.frames()) return "it";
    return "its range from " + seconds_text(stretch_.start_s) + " to " +
           seconds_text(stretch_.end_s);
  }

  [[noreturn]] void refuse(const std::string& shortfall) const {
    throw BadData(subject() + " " + shortfall +
                  ". Leave it out, or repeat its last frame with short=\"repeat\"");
  }

  const Sampler& sampler_;
  const Timeline& timeline_;
  Stretch stretch_;
  int64_t clip_;
  Random random_;
  std::vector<int64_t>& chosen_;
};

void check_range(const TimeRange& range) {
  const double start_s = range.start_s.value_or(0);
  if (!std::isfinite(start_s) || start_s < 0) {
    throw BadData("its range starts at " + seconds_text(start_s) +
                  ". Give the seconds from its first frame, which are 0 or more");
  }
  if (range.end_s && (std::isnan(*range.end_s) || *range.end_s <= start_s)) {
    throw BadData("its range from " + seconds_text(start_s) + " to " + seconds_text(*range.end_s) +
                  " is empty. Give an end that is after the start, and not a duration");
  }
}

}  // namespace

Stretch stretch_of(const Timeline& timeline, const TimeRange& range) {
  check_range(range);
  Stretch stretch{0, timeline.frames(), range.start_s.value_or(0), timeline.duration_s()};
  if (stretch.start_s > 0) {
    if (stretch.start_s >= stretch.end_s) {
      throw BadData("its range starts at " + seconds_text(stretch.start_s) +
                    ", but it lasts only " + seconds_text(stretch.end_s) +
                    ". Give the seconds from this file's first frame");
    }
    stretch.first = frame_on_display(timeline, stretch.start_s);
  }
  int64_t end = timeline.frames();
  if (range.end_s && *range.end_s < stretch.end_s) {
    stretch.end_s = *range.end_s;
    end = frames_before(timeline, stretch.end_s - slack_s(timeline));
  }
  stretch.frames = std::max<int64_t>(end - stretch.first, 1);
  return stretch;
}

std::optional<int64_t> clip_length(const Sampler& sampler) {
  return std::visit(
      [&]<typename Rule>(const Rule& rule) -> std::optional<int64_t> {
        if constexpr (std::is_same_v<Rule, TimedSpread>) {
          if (rule.min_frames != rule.max_frames) return std::nullopt;
          return rule.min_frames;
        } else if constexpr (std::is_same_v<Rule, Listed>) {
          return std::ssize(rule.frames) / sampler.clips;
        } else {
          return rule.frames;
        }
      },
      sampler.rule);
}

std::vector<int64_t> choose(const Sampler& sampler, const Timeline& timeline,
                            const TimeRange& range, uint64_t key) {
  const Stretch stretch = stretch_of(timeline, range);
  std::vector<int64_t> chosen;
  for (int64_t clip = 0; clip < sampler.clips; ++clip) {
    std::visit(ClipChooser(sampler, timeline, stretch, clip, key, chosen), sampler.rule);
  }
  return chosen;
}

}  // namespace feedline::video
