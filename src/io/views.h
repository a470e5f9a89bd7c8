#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/buffer.h"
#include "io/object.h"

namespace feedline::io {

// `owner` keeps the bytes alive. It is let go on any thread.
std::shared_ptr<const Object> in_memory(Bytes bytes, std::shared_ptr<const void> owner,
                                        std::string name);
std::shared_ptr<const Object> in_memory(Buffer bytes, std::string name);

// A stretch of `whole`, such as a member of a tar.
std::shared_ptr<const Object> part_of(std::shared_ptr<const Object> whole, uint64_t offset,
                                      uint64_t size, std::string name);

}  // namespace feedline::io
