#include "store/s3_listing.h"

#include <expat.h>

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "io/url.h"

namespace feedline::store {
namespace {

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

[[noreturn]] void fail_to_use_listing(const std::string& folder, const std::string& cause) {
  throw StorageError(shown(folder) + ": The server's listing cannot be used: " + cause +
                     ". Check that the endpoint is an S3 server");
}

// Amazon warns that a status of 200 may still bring broken XML.
ListingPage fetch_page(Store& store, const std::string& folder, const std::string& query,
                       const Check& check) {
  constexpr uint32_t kMostRetries = 2;
  for (uint32_t left = std::min(store.settings().retries, kMostRetries);; --left) {
    try {
      return parse_s3_page(text_of(store.ask_bucket(folder, query, check).bytes()));
    } catch (const BadData& error) {
      if (left == 0) fail_to_use_listing(folder, error.what());
      ++store.meter().retries;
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

void list_s3(Store& store, const std::string& folder, const std::string& start, bool deep,
             const Check& check, const std::function<void(Listed)>& receiver) {
  const std::string key = s3_name(folder).key;
  const std::string query =
      std::string(deep ? "" : "delimiter=%2F&") +
      "encoding-type=url&list-type=2&prefix=" + io::percent_encoded(key + start);
  std::set<std::string> asked;
  // A page starts behind the last name, since SeaweedFS's own tokens skip keys below a nested
  // prefix.
  for (std::string last, token;;) {
    std::string next = query;
    if (!token.empty()) next.insert(0, "continuation-token=" + io::percent_encoded(token) + "&");
    if (token.empty() && !last.empty()) {
      // The highest character there is leads past all that lies in a folder. A page may also end
      // with the object that stands for the listed folder itself.
      const bool is_subfolder = !deep && last.ends_with('/') && last != key;
      next += "&start-after=" + io::percent_encoded(last + (is_subfolder ? "\U0010FFFF" : ""));
    }
    if (!asked.insert(next).second) fail_to_use_listing(folder, "its pages go round in a circle");
    ListingPage page = fetch_page(store, folder, next, check);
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

}  // namespace feedline::store
