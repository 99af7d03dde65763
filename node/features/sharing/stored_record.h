// The shared record, as the system database holds it: a hash with a field for each item. These
// calls need a Work with every shard, and those that write need a primary.
#pragma once

#include "base/result.h"
#include "node/features/sharing/record.h"

namespace holdfast {

class Work;

uint64_t StoredSerial(Work& work);
SharedRecord ReadSharedRecord(Work& work);
Status StoreSharedItems(Work& work, const SharedItems& items);
// Only the serial stays.
Status ClearSharedItems(Work& work);

}  // namespace holdfast
