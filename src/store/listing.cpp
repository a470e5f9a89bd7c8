#include "store/listing.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "io/url.h"
#include "store/s3_listing.h"

namespace feedline::store {
namespace {

constexpr uint64_t kMostIndexPageBytes = uint64_t{512} << 20;
// A server's links may lead round in a circle.
constexpr int kMostFolderDepth = 32;

void list_pages(Store& store, const std::string& folder, const std::string& below,
                const std::string& start, bool deep, const Check& check,
                const std::function<void(Listed)>& receiver) {
  const std::string url = joined(folder, below);
  if (std::ranges::count(below, '/') > kMostFolderDepth) {
    throw StorageError(shown(url) +
                       ": The server's folders go round in a circle. List the files "
                       "in a manifest");
  }
  const Fetched page =
      store.get(url, {.expected = {}, .most_object_bytes = kMostIndexPageBytes}, check);
  if (page.too_large) {
    throw StorageError(shown(url) +
                       ": Its index page is past the limit of 512 MiB. List the files "
                       "in a manifest");
  }
  for (Listed& each : parse_index_page(text_of(page.bytes.bytes()))) {
    if (!each.name.starts_with(start)) continue;
    each.name.insert(0, below);
    if (deep && each.name.ends_with('/')) {
      list_pages(store, folder, each.name, "", true, check, receiver);
    } else {
      receiver(std::move(each));
    }
  }
}

}  // namespace

std::vector<Listed> parse_index_page(std::string_view html) {
  constexpr std::string_view kLink = "<a href=\"";
  std::set<std::string> names;
  for (size_t at = 0; (at = html.find(kLink)) != std::string_view::npos;) {
    html.remove_prefix(at + kLink.size());
    std::string link(html.substr(0, html.find_first_of("\"<")));
    for (size_t amp = 0; (amp = link.find("&amp;", amp)) != std::string::npos;)
      link.erase(++amp, 4);
    if (link.find_first_of("?#") != std::string::npos) continue;
    const std::string name = io::percent_decoded(link.starts_with("./") ? link.substr(2) : link);
    const bool is_child = !name.empty() && name.find('/') >= name.size() - 1 && name != "/";
    if (is_child && !name.starts_with('.') && name.find('\0') == std::string::npos)
      names.insert(name);
  }
  std::vector<Listed> entries;
  entries.reserve(names.size());
  for (const std::string& name : names) entries.push_back({name, {}});
  return entries;
}

void list(Store& store, const std::string& folder, const std::string& start, bool deep,
          const Check& check, const std::function<void(Listed)>& receiver) {
  if (is_s3(folder)) return list_s3(store, folder, start, deep, check, receiver);
  list_pages(store, folder, "", start, deep, check, receiver);
}

}  // namespace feedline::store
