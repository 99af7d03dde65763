#pragma once

#include <cstddef>

#include "storage/keyspace/entry.h"

namespace holdfast {

struct KeySize {
  static KeySize Of(const Object& object) {
    return {object.type(), object.size(), object.MemoryUsage()};
  }
  static KeySize Of(const Entry& entry) {
    if (entry.object() != nullptr) return Of(*entry.object());
    return {Type::kString, entry.string().size(), entry.string().size()};
  }

  Type type = Type::kString;
  size_t length = 0;  // A string's bytes, or a collection's elements.
  size_t memory = 0;  // Of the value alone.
};

}  // namespace holdfast
