#include "record/network_counters.h"

#include <net/if.h>

#include <algorithm>
#include <functional>

#include "record/kernel_text.h"

namespace feedline::record {
namespace {

struct Interface {
  std::string name;
  uint64_t received_bytes = 0;
  uint64_t received_packets = 0;
  uint64_t sent_bytes = 0;
  uint64_t sent_packets = 0;

  [[nodiscard]] uint64_t bytes() const { return received_bytes + sent_bytes; }
};

std::vector<Interface> parse_interfaces(std::string_view text) {
  std::vector<Interface> interfaces;
  for (const std::string_view line : split(text, '\n')) {
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const auto name = split(line.substr(0, colon), ' ');
    const auto fields = split(line.substr(colon + 1), ' ');
    if (name.size() != 1 || name[0].size() >= IF_NAMESIZE || fields.size() < 10) continue;
    const auto count = [&](size_t field) { return parse_count(fields[field]).value_or(0); };
    interfaces.push_back({std::string(name[0]), count(0), count(1), count(8), count(9)});
  }
  return interfaces;
}

}  // namespace

void NetworkCounters::read(Readings& readings) {
  auto interfaces = parse_interfaces(read_kernel_text(path_));
  std::ranges::sort(interfaces, std::greater(), &Interface::bytes);
  for (const Interface& each : interfaces) {
    if (followed_.size() < kMostInterfaces && (each.bytes() > 0 || each.name == "lo")) {
      followed_.insert(each.name);
    }
    if (!followed_.contains(each.name)) continue;
    const std::string prefix = "net." + each.name;
    readings.add(prefix + ".received_bytes_total", each.received_bytes);
    readings.add(prefix + ".received_packets_total", each.received_packets);
    readings.add(prefix + ".sent_bytes_total", each.sent_bytes);
    readings.add(prefix + ".sent_packets_total", each.sent_packets);
  }
}

}  // namespace feedline::record
