// A batch of hints: how cold some keys were at one moment. It is sent and stored, and depends on no
// clock, hash seed or thread count. One thread at a time for each object.
//
// Its first byte is 'R' if coldness is recency, and 'F' if it is frequency. Each hint is then
//
//   2 * coldness + whether a database follows (varint), the database (varint, modulo 2^32),
//   how many bytes the name shares with the one before (varint), the rest of it (size, bytes)
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "storage/effects/key.h"
#include "storage/keyspace/eviction_policy.h"

namespace holdfast {

class Entry;
class Usage;

// Whether the policy ranks keys by their use. If not, there are no hints.
bool RanksByUse(EvictionPolicy policy);
// Whether eviction takes keys from this database.
constexpr bool IsEvictableDb(int db) { return db >= 0 || IsShadowDb(db); }

class HintWriter {
 public:
  static constexpr size_t kMaxNameBytes = 4096;

  // Leaves out a key that the policy never evicts, and one with a longer name.
  void Add(EvictionPolicy policy, const Usage& usage, int db, const Entry& entry);
  bool empty() const { return bytes_.empty(); }
  // A reader takes a batch that is full, and some hundred hints more.
  bool full() const;
  std::string Take();

 private:
  std::string bytes_;
  std::string last_name_;
  int db_ = 0;
  size_t name_bytes_ = 0;
};

using HintVisitor = std::function<void(int db, std::string_view name, uint32_t coldness)>;

// Returns whether the batch holds frequencies. After an error, it may have visited some hints.
Result<bool> ReadHints(std::string_view batch, const HintVisitor& visit);

// Several batches in one message, each with how long ago it was made.
void PutBatch(std::string& out, std::string_view batch, int64_t age_ms);
Status ForEachBatch(std::string_view batches,
                    const std::function<Status(std::string_view batch, int64_t age_ms)>& visit);

}  // namespace holdfast
