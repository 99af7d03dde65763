// One value in Redis's RDB format, without a payload's or a file's envelope. Any thread.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "storage/rdb/format.h"
#include "storage/rdb/reader.h"
#include "storage/rdb/writer.h"
#include "storage/types/parts/object.h"

namespace holdfast {

// An object, or else a string.
struct RdbValue {
  std::string string;
  std::unique_ptr<Object> object;
};

// Reads what follows the type byte in data of that RDB version. Every part is checked, and no
// element may be longer than `max_element`. Hash fields whose time has passed are kept. A
// collection with no elements is the error kEmptyCollection.
Result<RdbValue> ReadRdbValue(RdbType type, uint16_t version, uint64_t max_element, RdbReader& in);

// These write the type byte and the value, in the oldest form that can hold it, and return the
// version that this form needs. The form is one that the version `target` has, from Redis 7.0's
// on, even if that leaves something out.
uint16_t WriteRdbString(std::string_view string, RdbWriter& out);
Result<uint16_t> WriteRdbObject(const Object& object, RdbWriter& out,
                                uint16_t target = kRdbOfRedis88);
// Names what it would leave out, or is empty.
std::string_view LostInRdb(const Object& object, uint16_t target);

}  // namespace holdfast
