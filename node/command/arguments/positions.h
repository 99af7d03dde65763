// Arguments that list and sorted-set commands share. For the thread that runs the command.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "node/command/call.h"
#include "storage/types/list.h"

namespace holdfast {

// Two positions, both included. A negative one counts from the end.
struct StartAndStop {
  // The part of the range that a collection of this size has.
  IndexRange Within(size_t size) const;

  int64_t start = 0;
  int64_t stop = 0;
};

// Reads arguments `at` and `at + 1`.
Result<StartAndStop> ParseStartAndStop(const Call& call, size_t at);

// The `count` positions nearest to one end, or all if there are fewer.
IndexRange AtEnd(ListEnd end, uint64_t count, size_t size);

// The words for the two ends, in lower case.
struct EndWords {
  std::string_view front;
  std::string_view back;
};

Result<ListEnd> ParseEnd(const Call& call, size_t at, EndWords words);
Result<int64_t> ParsePopCount(const Call& call, size_t at);

// A pop from the first of several keys that exists.
struct MultiPop {
  size_t first_key = 0;
  size_t key_count = 0;
  ListEnd end = ListEnd::kFront;
  uint64_t count = 1;
  std::optional<int64_t> timeout_ms;  // Of a blocking command.
};

// Reads `numkeys key... end [COUNT count]`, which follow a timeout in a blocking command.
Result<MultiPop> ParseMultiPop(const Call& call, EndWords words);
// Reads `key... timeout`.
Result<MultiPop> ParseKeysAndTimeout(const Call& call);

// Calls `serve(collection, key's position)` for the first key that exists. With none, the reply is
// a null array, after blocking if there is a timeout and the command can wait.
template <typename T, typename Serve>
Status ServeFirstKey(Call& call, const MultiPop& pop, Serve serve) {
  for (size_t key = pop.first_key; key < pop.first_key + pop.key_count; ++key) {
    TRY(T* const collection, call.Write<T>(key));
    if (collection != nullptr) return serve(*collection, key), Ok();
  }
  if (!pop.timeout_ms || !call.CanWait()) return call.ReplyNullArray();
  return call.Block(pop.first_key, pop.key_count, T::kType, *pop.timeout_ms);
}

}  // namespace holdfast
