#include "bindings/stack_reader.h"

#include <frameobject.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "record/line_table.h"

namespace feedline::bindings {
namespace {

constexpr size_t kDeepest = 64;
constexpr size_t kMostCodes = 8192;
constexpr std::string_view kPackages = "-packages/";

uintptr_t address_of(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

bool copy(void* to, uintptr_t from, size_t size) {
  const iovec local{to, size};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): only the kernel follows it.
  const iovec remote{reinterpret_cast<void*>(from), size};
  return ::process_vm_readv(::getpid(), &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

// All zeros if it cannot be read.
template <typename Value>
Value peek(uintptr_t address) {
  Value value{};
  return copy(&value, address, sizeof value) ? value : Value{};
}

struct Frame {
  uintptr_t code = 0;
  uintptr_t caller = 0;
  size_t offset = 0;  // Of the current instruction, in bytes.
};

#if PY_MINOR_VERSION == 10
uintptr_t top_frame(uintptr_t thread) {
  return peek<uintptr_t>(thread + offsetof(PyThreadState, frame));
}

Frame frame_at(uintptr_t address) {
  const auto frame = peek<PyFrameObject>(address);
  return {address_of(frame.f_code), address_of(frame.f_back),
          2 * static_cast<size_t>(frame.f_lasti)};
}
#else
uintptr_t top_frame(uintptr_t thread) {
#if PY_MINOR_VERSION <= 12
  const auto native = peek<uintptr_t>(thread + offsetof(PyThreadState, cframe));
  return peek<uintptr_t>(native + offsetof(_PyCFrame, current_frame));
#else
  return peek<uintptr_t>(thread + offsetof(PyThreadState, current_frame));
#endif
}

// The frame's layout is private. works() holds these places against the running interpreter.
Frame frame_at(uintptr_t address) {
  const auto words = peek<std::array<uintptr_t, 8> >(address);
  const uintptr_t code = words[PY_MINOR_VERSION == 11 ? 4 : 0] & ~uintptr_t{3};
  return {code, words[PY_MINOR_VERSION == 11 ? 6 : 1],
          words[7] - code - offsetof(PyCodeObject, co_code_adaptive)};
}
#endif

void append_utf8(std::string& text, uint32_t letter) {
  const int more = letter < 0x80 ? 0 : letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
  constexpr std::array<uint32_t, 4> kLeads{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(kLeads.at(more) | letter >> (6 * more));
  for (int i = more; i-- > 0;) text += static_cast<char>(0x80 | (letter >> (6 * i) & 63));
}

std::string text_at(const PyObject* object) {
  const auto head = peek<PyASCIIObject>(address_of(object));
  const size_t width = head.state.kind;
  if (head.ob_base.ob_type != &PyUnicode_Type || head.state.compact == 0 || width > 4) return "";
  const size_t skip = head.state.ascii != 0 ? sizeof head : sizeof(PyCompactUnicodeObject);
  std::vector<uint8_t> letters(std::min<size_t>(head.length, 900) * width);
  std::string text;
  if (!copy(letters.data(), address_of(object) + skip, letters.size())) return text;
  for (size_t at = 0; at < letters.size(); at += width) {
    uint32_t letter = 0;
    std::memcpy(&letter, &letters[at], width);
    append_utf8(text, letter);
  }
  return text;
}

std::vector<uint8_t> bytes_at(const PyObject* object) {
  const auto head = peek<PyVarObject>(address_of(object));
  if (head.ob_base.ob_type != &PyBytes_Type) return {};
  std::vector<uint8_t> bytes(std::min<size_t>(head.ob_size, 1 << 16));
  const uintptr_t start = address_of(object) + offsetof(PyBytesObject, ob_sval);
  return copy(bytes.data(), start, bytes.size()) ? bytes : std::vector<uint8_t>();
}

}  // namespace

StackReader::Author StackReader::author_of(const std::string& path) const {
  if (path.starts_with(authors_.own_folder)) return Author::kFeedline;
  bool library = path.empty() || (path.starts_with('<') && path != "<string>" && path != "<stdin>");
  if (const size_t at = path.rfind(kPackages); at != std::string::npos) {
    const std::string_view inside = std::string_view(path).substr(at + kPackages.size());
    library = std::ranges::any_of(
        authors_.libraries, [&](const std::string& name) { return inside.starts_with(name); });
  } else {
    library = library || path.starts_with(authors_.standard_folder);
  }
  return library ? Author::kLibrary : Author::kUser;
}

const StackReader::Code* StackReader::code_at(uintptr_t address) {
  const auto object = peek<PyCodeObject>(address);
  if (reinterpret_cast<const PyObject&>(object).ob_type != &PyCode_Type) return nullptr;
  if (codes_.size() >= kMostCodes) codes_.clear();
  Code& code = codes_[address];
  // The address may have gone to another code object.
  if (code.table_address != object.co_linetable) {
    const std::string path = text_at(object.co_filename);
    const size_t at = path.rfind(kPackages);
    code = {.table_address = object.co_linetable,
            .author = author_of(path),
            .file = at == std::string::npos ? path : path.substr(at + kPackages.size()),
            .function = text_at(object.co_name),
            .first_line = object.co_firstlineno,
            .table = bytes_at(object.co_linetable)};
  }
  return &code;
}

std::string StackReader::user_line(const PyThreadState* thread) {
  uintptr_t address = top_frame(address_of(thread));
  for (size_t depth = 0; depth < kDeepest && address != 0; ++depth) {
    const Frame frame = frame_at(address);
    address = frame.caller;
    const Code* const code = code_at(frame.code);
    if (code == nullptr || code->author == Author::kLibrary) continue;
    if (code->author == Author::kFeedline) break;
    const auto line =
        record::line_at(code->table, code->first_line, frame.offset, PY_MINOR_VERSION);
    return code->file + ":" + std::to_string(line.value_or(code->first_line)) + " in " +
           code->function;
  }
  return "";
}

bool StackReader::works() {
  PyFrameObject* const frame = PyEval_GetFrame();
  // No path starts with a zero, so every frame passes for the user's.
  const std::string nowhere(1, '\0');
  const std::string found = StackReader({nowhere, nowhere, {}}).user_line(PyThreadState_Get());
  return frame != nullptr && found.find(":" + std::to_string(PyFrame_GetLineNumber(frame)) +
                                        " in ") != std::string::npos;
}

}  // namespace feedline::bindings
