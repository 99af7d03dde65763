// A stream in Redis's RDB format. Any thread.
//
// The entries come in nodes: an ID and a listpack. The listpack starts with the numbers of its live
// and deleted entries, a count of field names, those names, and a zero. Each entry is then its
// flags, its ID less the node's, its fields, and the number of elements that all that took.
#pragma once

#include <cstdint>
#include <memory>

#include "storage/rdb/reader.h"
#include "storage/rdb/writer.h"
#include "storage/types/stream/stream.h"

namespace holdfast {

// An entry's flags.
constexpr int64_t kRdbEntryDeleted = 1;
constexpr int64_t kRdbEntryHasNodeNames = 2;  // So its fields are values alone.

bool IsRdbStream(RdbType type);
// As ReadRdbValue, WriteRdbObject and LostInRdb.
Result<std::unique_ptr<Object>> ReadRdbStream(RdbType type, uint64_t max_element, RdbReader& in);
uint16_t WriteRdbStream(const Stream& stream, RdbWriter& out, uint16_t target);
std::string_view LostInRdbStream(const Stream& stream, uint16_t target);

}  // namespace holdfast
