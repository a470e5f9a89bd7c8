#include "record/cgroup.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "record/kernel_text.h"

namespace feedline::record {
namespace {

using Folder = Cgroup::Folder;

struct Membership {
  std::string_view path;
  bool is_v2 = false;
};

bool lists(std::string_view commas, std::string_view word) {
  const auto words = split(commas, ',');
  return std::ranges::find(words, word) != words.end();
}

// mountinfo writes blanks and backslashes in octal.
std::string unescape(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t code = 0;
    const bool escaped =
        text[at] == '\\' && at + 3 < text.size() &&
        std::from_chars(&text[at + 1], &text[at + 3] + 1, code, 8).ec == std::errc();
    plain += escaped ? static_cast<char>(code) : text[at];
    if (escaped) at += 3;
  }
  return plain;
}

// On a hybrid host, a controller belongs to v2 only if no v1 hierarchy has it.
std::optional<Membership> find_membership(std::string_view cgroups, std::string_view controller) {
  std::optional<Membership> unified;
  for (const std::string_view line : split(cgroups, '\n')) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first + 1, second - first - 1);
    if (lists(controllers, controller)) return Membership{line.substr(second + 1), false};
    if (controllers.empty()) unified = Membership{line.substr(second + 1), true};
  }
  return unified;
}

// From the outermost cgroup that is mounted, down to the process's own.
std::vector<Folder> find_lineage(std::string_view cgroups, std::string_view mounts,
                                 std::string_view controller) {
  const auto member = find_membership(cgroups, controller);
  if (!member) return {};
  const auto steps = split(member->path, '/');
  if (!steps.empty() && steps[0] == "..") return {};  // It is outside this cgroup namespace.
  std::vector<Folder> longest;
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = split(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 3) continue;
    const bool fits = member->is_v2 ? dash[1] == "cgroup2"
                                    : dash[1] == "cgroup" && lists(fields.back(), controller);
    if (!fits) continue;
    // A container mounts only its own part of the hierarchy.
    const std::string root = unescape(fields[3]);
    const auto root_steps = split(root, '/');
    const auto [unmatched, below] = std::ranges::mismatch(root_steps, steps);
    if (unmatched != root_steps.end()) continue;
    std::vector<Folder> lineage{{unescape(fields[4]), member->is_v2}};
    for (auto step = below; step != steps.end(); ++step) {
      lineage.push_back({lineage.back().path + '/' + std::string(*step), member->is_v2});
    }
    if (lineage.size() > longest.size()) longest = std::move(lineage);
  }
  return longest;
}

std::optional<uint64_t> quota_millicores(const Folder& folder) {
  const std::string text =
      read_kernel_text(folder.path + (folder.is_v2 ? "/cpu.max" : "/cpu.cfs_quota_us"));
  const auto quota_us = parse_count(text);
  if (!quota_us) return std::nullopt;
  const auto period_us = folder.is_v2
                             ? parse_count(split(text, ' ').back())
                             : parse_count(read_kernel_text(folder.path + "/cpu.cfs_period_us"));
  if (!period_us || *period_us == 0) return std::nullopt;
  return *quota_us * 1000 / *period_us;
}

const char* memory_file(const Folder& folder) {
  return folder.is_v2 ? "/memory.current" : "/memory.usage_in_bytes";
}

}  // namespace

Cgroup::Cgroup(const std::string& proc, uint32_t pid) {
  const std::string cgroups = read_kernel_text(proc + '/' + std::to_string(pid) + "/cgroup");
  const std::string mounts = read_kernel_text(proc + "/self/mountinfo");
  // Under v2, a cgroup that lacks the controller is charged to the nearest ancestor that has it.
  for (const Folder& folder : find_lineage(cgroups, mounts, "memory")) {
    if (parse_count(read_kernel_text(folder.path + memory_file(folder)))) memory_ = folder;
  }
  uint64_t tightest = UINT64_MAX;
  for (const Folder& folder : find_lineage(cgroups, mounts, "cpu")) {
    if (const auto quota = quota_millicores(folder); quota && *quota <= tightest) {
      tightest = *quota;
      quota_ = folder;
    }
  }
}

void Cgroup::read(Readings& readings) const {
  if (memory_) {
    const char* const events = memory_->is_v2 ? "/memory.events" : "/memory.oom_control";
    readings.add("cgroup_memory_bytes",
                 parse_count(read_kernel_text(memory_->path + memory_file(*memory_))));
    readings.add("oom_kills_total",
                 find_count(read_kernel_text(memory_->path + events), "oom_kill"));
  }
  if (quota_) {
    const std::string stat = read_kernel_text(quota_->path + "/cpu.stat");
    readings.add("quota_millicores", quota_millicores(*quota_));
    readings.add("quota_periods_total", find_count(stat, "nr_periods"));
    readings.add("throttled_periods_total", find_count(stat, "nr_throttled"));
    readings.add("throttled_ns_total",
                 find_count(stat, quota_->is_v2 ? "throttled_usec" : "throttled_time"),
                 quota_->is_v2 ? 1000 : 1);
  }
}

}  // namespace feedline::record
