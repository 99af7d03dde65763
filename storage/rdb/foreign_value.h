// Passes over what an RDB file may hold and Holdfast lacks. One thread at a time.
#pragma once

#include <string>

#include "storage/rdb/format.h"
#include "storage/rdb/reader.h"

namespace holdfast {

constexpr bool IsForeign(RdbType type) {
  return type == RdbType::kModule || type == RdbType::kArray;
}

// Gives what to call keys of that type.
Result<std::string> SkipForeignValue(RdbType type, RdbReader& in);
// Gives the name of the module's type.
Result<std::string> SkipModuleValue(RdbReader& in);
// What modules have attached to the next key.
Status SkipKeyMetadata(RdbReader& in);

}  // namespace holdfast
