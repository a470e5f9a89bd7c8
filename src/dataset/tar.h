#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/window.h"

namespace feedline::dataset {

inline constexpr uint64_t kTarBlockBytes = 512;

struct TarMember {
  enum class Kind : uint8_t { kFile, kHardLink, kSymbolicLink, kOther };

  Kind kind = Kind::kOther;
  std::string name;
  std::string link_target;
  // Where its first header starts, where its content does, and where its padding ends.
  uint64_t start = 0;
  uint64_t data = 0;
  uint64_t end = 0;
  uint64_t size = 0;
};

// Reads the headers of a V7, USTAR, GNU or PAX tar, forwards. Damage is BadData with its offset.
// Tars that were joined by `cat` read as one.
class TarWalker {
 public:
  // `name` is for messages. Both it and `window` must outlive the walker.
  TarWalker(io::Window& window, const std::string& name, uint64_t offset = 0)
      : window_(&window), name_(&name), offset_(offset) {}

  // Null at the end. Valid until the next call.
  const TarMember* next();
  [[nodiscard]] uint64_t offset() const { return offset_; }

 private:
  struct Overrides {
    std::optional<std::string> name;
    std::optional<std::string> link_target;
    std::optional<uint64_t> size;
    bool sparse = false;
  };

  std::optional<std::string_view> next_header(bool may_end);
  void read_extension(char type, uint64_t size, Overrides& overrides);
  void read_pax(std::string_view records, Overrides& overrides) const;
  [[noreturn]] void fail_as_truncated() const;
  [[noreturn]] void fail_as_damaged(const std::string& cause) const;

  io::Window* window_;
  const std::string* name_;
  uint64_t offset_;
  TarMember member_;
};

}  // namespace feedline::dataset
