#include "store/listing.h"

#include <expat.h>

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace feedline::store {
namespace {

constexpr uint64_t kMostIndexPageBytes = uint64_t{512} << 20;
// A server's links may lead round in a circle.
constexpr int kMostFolderDepth = 32;

// expat calls these from C, so they only gather.
struct S3PageReader {
  // Of the open element, such as "/ListBucketResult/Contents/Key".
  std::string path;
  std::string text;
  Listed entry;
  ListingPage page;
  bool is_listing = false;
  bool truncated = false;
  bool escaped = false;

  void close_element() {
    constexpr std::string_view kRoot = "/ListBucketResult";
    if (!path.starts_with(kRoot)) return;
    is_listing = true;
    const std::string_view place = std::string_view(path).substr(kRoot.size());
    if (place == "/Contents/Key" || place == "/CommonPrefixes/Prefix") {
      entry.name = text;
    } else if (place == "/Contents/ETag") {
      entry.stamp.tag = tag_of(text);
    } else if (place == "/Contents/Size") {
      if (!parse_all(text, entry.stamp.size)) entry.stamp.size = Stamp::kUnknownSize;
    } else if (place == "/Contents" || place == "/CommonPrefixes") {
      page.entries.push_back(std::exchange(entry, {}));
    } else if (place == "/NextContinuationToken") {
      page.next = text;
    } else if (place == "/IsTruncated") {
      truncated = text == "true";
    } else if (place == "/EncodingType") {
      escaped = text == "url";
    }
  }
};

void list_s3(Store& store, const std::string& folder, const std::string& start, bool deep,
             const Check& check, const std::function<void(Listed)>& receiver) {
  const std::string key = s3_name(folder).key;
  const std::string query = std::string(deep ? "" : "delimiter=%2F&") +
                            "encoding-type=url&list-type=2&prefix=" + percent_encoded(key + start);
  std::set<std::string> asked;
  // A page starts behind the last name, since SeaweedFS's own tokens skip keys below a nested
  // prefix.
  for (std::string last, token;;) {
    std::string next = query;
    if (!token.empty()) next.insert(0, "continuation-token=" + percent_encoded(token) + "&");
    if (token.empty() && !last.empty()) {
      // The highest character there is leads past all that lies in a folder.
      next += "&start-after=" +
              percent_encoded(last + (last.ends_with('/') && !deep ? "\U0010FFFF" : ""));
    }
    ListingPage page;
    try {
      if (!asked.insert(next).second) throw BadData("its pages go round in a circle");
      page = parse_s3_page(text_of(store.ask_bucket(folder, next, check).bytes()));
    } catch (const BadData& error) {
      throw StorageError(shown(folder) + ": The server's listing cannot be used: " + error.what() +
                         ". Check that the endpoint is an S3 server");
    }
    std::erase_if(page.entries, [&](const Listed& each) { return each.name == last; });
    token = page.entries.empty() ? page.next : "";
    if (!page.entries.empty()) {
      last = deep ? page.entries.back().name
                  : std::ranges::max_element(page.entries, {}, &Listed::name)->name;
    }
    for (Listed& each : page.entries) {
      // Consoles make an empty object to stand for a folder.
      if (!each.name.starts_with(key) || each.name == key || (deep && each.name.ends_with('/')))
        continue;
      each.name.erase(0, key.size());
      receiver(std::move(each));
    }
    if (page.next.empty()) return;
  }
}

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

ListingPage parse_s3_page(std::string_view xml) {
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
      XML_ParserCreate(nullptr), XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  S3PageReader reader;
  XML_SetUserData(parser.get(), &reader);
  XML_SetElementHandler(
      parser.get(),
      [](void* data, const char* name, const char** /*attributes*/) noexcept {
        auto& self = *static_cast<S3PageReader*>(data);
        self.path.append("/").append(name);
        self.text.clear();
      },
      [](void* data, const char* /*name*/) noexcept {
        auto& self = *static_cast<S3PageReader*>(data);
        self.close_element();
        self.path.resize(self.path.rfind('/'));
      });
  XML_SetCharacterDataHandler(parser.get(), [](void* data, const char* text, int size) noexcept {
    static_cast<S3PageReader*>(data)->text.append(text, size);
  });
  if (XML_Parse(parser.get(), xml.data(), static_cast<int>(xml.size()), 1) != XML_STATUS_OK ||
      !reader.is_listing) {
    throw BadData("it is not S3's XML");
  }
  if (reader.truncated && reader.page.next.empty())
    throw BadData("it is cut off, with no next page");
  if (!reader.truncated) reader.page.next.clear();
  if (reader.escaped) {
    for (Listed& each : reader.page.entries) {
      std::ranges::replace(each.name, '+', ' ');
      each.name = io::percent_decoded(each.name);
    }
  }
  return std::move(reader.page);
}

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
