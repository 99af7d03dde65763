#pragma once

#include <memory>
#include <string>
#include <vector>

#include "replication/state_machine.h"
#include "storage/keyspace/snapshot_writer.h"

namespace holdfast {

class Engine;
class Shard;

// The primary's answer to a MissingKeySet's request: for each key its deletion, and then its value
// if it has one. Small values are copied at once, up to a bound, and the keys beyond that are left
// out. Big ones are only shared, and go in pieces.
class ShardKeyCopy final : public KeyCopy {
 public:
  // SurveyEffects has accepted `keys`.
  ShardKeyCopy(Engine& engine, std::string keys);
  ShardKeyCopy(const ShardKeyCopy&) = delete;
  ShardKeyCopy& operator=(const ShardKeyCopy&) = delete;
  // Any thread.
  ~ShardKeyCopy() override;

  // Within work that has the shard, at the same point for all of them.
  void Take(Shard& shard);
  // One thread at a time, which must be no worker's.
  Result<std::string> Next() override;

 private:
  // For the work that has its shard.
  struct Part {
    bool taken = false;
    std::string small_values;
    std::vector<BigValue> big_values;
  };

  static std::string NextOf(Part& part, Shard& shard);

  Engine& engine_;
  const std::string keys_;
  const std::shared_ptr<std::vector<Part>> parts_;
  int next_shard_ = 0;
};

}  // namespace holdfast
