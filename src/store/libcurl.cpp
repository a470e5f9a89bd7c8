#include "store/libcurl.h"

#include <dlfcn.h>

#include <string>

#include "base/error.h"

namespace feedline::store {
namespace {

// The first that takes the allowed protocols by name.
constexpr unsigned kLeastVersion = 0x075500;

[[noreturn]] void fail_without_libcurl(const std::string& cause) {
  throw Unavailable("Reading a URL needs libcurl 7.85 or later, and " + cause +
                    ". On Debian 12, Ubuntu 24.04 or later, run: sudo apt-get install libcurl4");
}

Libcurl load_libcurl() {
  void* const library = ::dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail_without_libcurl(std::string("it cannot be loaded: ") + ::dlerror());
  const auto find = [library]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(::dlsym(library, name));
    if (function == nullptr) fail_without_libcurl(std::string("this one lacks ") + name);
  };
  // It comes first, since not even the version may be asked for on two threads before it.
  decltype(&curl_global_init) global_init = nullptr;
  find(global_init, "curl_global_init");
  if (global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) fail_without_libcurl("it does not start");
  decltype(&curl_version_info) version_info = nullptr;
  find(version_info, "curl_version_info");
  if (const auto* version = version_info(CURLVERSION_FIRST); version->version_num < kLeastVersion) {
    fail_without_libcurl(std::string("this is ") + version->version);
  }

  Libcurl api{};
  find(api.easy_init, "curl_easy_init");
  find(api.easy_cleanup, "curl_easy_cleanup");
  find(api.easy_setopt, "curl_easy_setopt");
  find(api.easy_getinfo, "curl_easy_getinfo");
  find(api.easy_strerror, "curl_easy_strerror");
  find(api.getdate, "curl_getdate");
  find(api.multi_init, "curl_multi_init");
  find(api.multi_cleanup, "curl_multi_cleanup");
  find(api.multi_setopt, "curl_multi_setopt");
  find(api.multi_add_handle, "curl_multi_add_handle");
  find(api.multi_remove_handle, "curl_multi_remove_handle");
  find(api.multi_perform, "curl_multi_perform");
  find(api.multi_poll, "curl_multi_poll");
  find(api.multi_info_read, "curl_multi_info_read");
  find(api.slist_append, "curl_slist_append");
  find(api.slist_free_all, "curl_slist_free_all");
  return api;
}

}  // namespace

const Libcurl& libcurl() {
  static const Libcurl api = load_libcurl();
  return api;
}

}  // namespace feedline::store
