// Private to the files that implement Keyspace.
#pragma once

#include <optional>
#include <string>

#include "storage/effects/journal.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {

// Write access to one object, and what is needed to account for it afterwards.
struct alignas(64) Keyspace::OpenEdit {
  std::string name;
  std::optional<Journal> journal;
  Object* object = nullptr;  // Null once closed.
  size_t bytes_before = 0;
  int64_t part_expiry_before = kNever;
  bool created = false;
};

}  // namespace holdfast
