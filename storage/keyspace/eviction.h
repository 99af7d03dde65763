#pragma once

#include <cstddef>
#include <span>

#include "storage/keyspace/eviction_policy.h"
#include "storage/keyspace/keyspace.h"

namespace holdfast {

// Evicts keys until `bytes` are freed or the policy allows no more, and returns the bytes freed. It
// samples the keyspaces as if they were one, `samples` keys for each victim. They are all in a turn
// of the calling thread's, and no command is using them.
size_t EvictKeys(std::span<Keyspace* const> keyspaces, EvictionPolicy policy, int samples,
                 size_t bytes);

}  // namespace holdfast
