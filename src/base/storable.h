#pragma once

#include <span>
#include <type_traits>

#include "base/buffer.h"

namespace feedline {

// It has no padding, so equal values are equal bytes, in a file or a digest.
template <typename Value>
concept Storable = std::has_unique_object_representations_v<Value>;

template <Storable Value>
Bytes bytes_of_values(std::span<const Value> values) {
  return {reinterpret_cast<const uint8_t*>(values.data()), values.size_bytes()};
}

// Valid while `value` lives.
template <Storable Value>
Bytes bytes_of_value(const Value& value) {
  return bytes_of_values<Value>({&value, 1});
}

}  // namespace feedline
