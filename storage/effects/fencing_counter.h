#pragma once

#include <cstddef>
#include <cstdint>

#include "storage/effects/key.h"

namespace holdfast {

constexpr size_t kFencingTagBytes = 4;

// Where a slot's latest fencing token is stored, as a string that PutField(int64_t) wrote. The name
// is a hash tag of that slot, of kFencingTagBytes. Any thread.
Key FencingCounterKey(uint16_t slot);

}  // namespace holdfast
