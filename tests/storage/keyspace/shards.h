// Keyspaces without a server around them, and random work for them.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "storage/keyspace/keyspace.h"
#include "storage/keyspace/replay.h"

namespace holdfast {

class Unobserved final : public KeyObserver {
  void Changed(const Key& /*key*/) override {}
  void Happened(KeyEvent /*event*/, const Key& /*key*/) override {}
  void Replacing(int /*db*/, std::optional<int> /*swapped_with*/) override {}
};

struct KeptSnapshot final : SnapshotSink {
  void Add(std::string chunk) override { chunks.push_back(std::move(chunk)); }
  bool Congested() const override { return false; }
  bool Abandoned() const override { return abandoned; }
  void Finish(bool whole) override { whole_parts += whole; }

  std::vector<std::string> chunks;
  bool abandoned = false;
  int whole_parts = 0;
};

using Contents = std::map<std::pair<int, std::string>, std::pair<std::string, int64_t>>;

// Some keyspaces that share out the slots, as a node's shards do.
class Shards {
 public:
  static constexpr int kDatabases = 3;

  explicit Shards(int count) : buffers_(count) {
    for (int i = 0; i < count; ++i) {
      owned_.push_back(std::make_unique<Keyspace>(kDatabases, i, observer_, fences_));
      all.push_back(owned_.back().get());
    }
  }

  Keyspace& Of(const Key& key) { return *all[key.slot() % all.size()]; }

  void BeginTurn(int64_t now_ms, uint64_t epoch = 1, uint64_t settled = 0) {
    for (size_t i = 0; i < all.size(); ++i) {
      all[i]->BeginTurn({now_ms, Turn::Expiry::kDelete, {}, &buffers_[i], epoch, settled});
    }
  }

  std::string TakeEffects() {
    std::string joined = JoinEffects(buffers_);
    for (EffectBuffer& buffer : buffers_) buffer = {};
    return joined;
  }

  void Replay(std::string_view effects) {
    ASSERT_TRUE(SurveyEffects(effects).ok());
    const Status status =
        ReplayEffects(effects, all, [&](uint16_t slot) { return all[slot % all.size()]; });
    ASSERT_TRUE(status.ok()) << status.message();
  }

  Contents Read() const {
    Contents contents;
    for (const Keyspace* keyspace : all) {
      for (const int db : keyspace->databases_in_use()) {
        std::vector<Entry*> entries;
        keyspace->DatabaseIfAny(db)->table.Scan(0, SIZE_MAX, entries);
        for (const Entry* entry : entries) {
          contents[{db, std::string(entry->key())}] = {std::string(entry->string()),
                                                       entry->expiry()};
        }
      }
    }
    return contents;
  }

  std::vector<Keyspace*> all;

 private:
  Unobserved observer_;
  std::atomic<uint64_t> fences_ = 0;
  std::vector<EffectBuffer> buffers_;
  std::vector<std::unique_ptr<Keyspace>> owned_;
};

inline void ChangeAtRandom(Shards& shards, Random& random, int64_t now_ms) {
  const auto any_db = [&] { return static_cast<int>(random.Below(Shards::kDatabases)); };
  const std::string name = std::to_string(random.Below(400));
  const std::string other_name = std::to_string(random.Below(400));
  const Key key(any_db(), name);
  const Key other(any_db(), other_name);
  Keyspace& keyspace = shards.Of(key);
  Entry* entry = keyspace.Find(key);
  const std::string value(random.Below(20) == 0 ? 20000 : random.Below(4),
                          static_cast<char>(random.Next()));
  const int64_t expiry =
      random.Below(2) == 0 ? kNever : now_ms + static_cast<int64_t>(random.Below(3000));

  const uint64_t pick = random.Below(1000);
  if (pick == 0) return Keyspace::Flush(shards.all, key.db);
  if (pick < 5 && key.db != other.db) return Keyspace::Swap(shards.all, key.db, other.db);
  if (pick < 100) return (void)keyspace.StepExpiry();
  if (pick < 250) return keyspace.PatchString(key, entry, random.Below(9000), "patch");
  if (pick < 600 || entry == nullptr) return keyspace.SetString(key, entry, value, expiry);
  if (pick < 700) return keyspace.SetExpiry(key, *entry, expiry);
  if (pick < 800 || key == other) return keyspace.Delete(key, *entry);
  Keyspace::Transfer(keyspace, key, shards.Of(other), other, pick < 900);
}

}  // namespace holdfast
