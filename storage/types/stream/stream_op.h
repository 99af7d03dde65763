#pragma once

#include <cstdint>

namespace holdfast {

// A stream's operations and their fields. The numbers are stored.
enum class StreamOp : uint8_t {
  kAppend = 1,      // ID, names, values
  kDelete = 2,      // ID
  kTrim = 3,        // first ID, last ID
  kSetHistory = 4,  // last ID, greatest deleted ID, entries added

  // These start with the group's name.
  kSetGroup = 32,          // last delivered ID, entries read
  kEraseGroup = 33,        //
  kAddConsumer = 34,       // number, name
  kSetConsumerTimes = 35,  // number, seen, active
  kEraseConsumer = 36,     // number
  kSetPending = 37,        // ID, consumer's number, time, count
  kAcknowledge = 38,       // ID

  kSetReceiptLimits = 64,   // seconds, number for each producer
  kAddReceipt = 65,         // producer, token, ID
  kDropOldestReceipt = 66,  //
  kSetReceiptCounts = 67,   // added, repeats
};

}  // namespace holdfast
