#include "storage/keyspace/eviction.h"

#include <algorithm>
#include <vector>

#include "storage/keyspace/shadow.h"

namespace holdfast {
namespace {

using enum EvictionPolicy;

constexpr size_t kPoolSize = 16;
// Past this, drawing until a key is not frozen would stall the shard.
constexpr size_t kMaxFrozenPerEligible = 256;

// The keys of one database on one shard.
struct Source {
  Keyspace* keyspace;
  int db;
  const Database* database;
};

struct Candidate {
  uint64_t coldness;
  Keyspace* keyspace;
  int db;
  Entry* entry;
};

class Evictor {
 public:
  Evictor(std::span<Keyspace* const> keyspaces, EvictionPolicy policy)
      : policy_(policy),
        volatile_only_(policy != kAllKeysLru && policy != kAllKeysLfu && policy != kAllKeysRandom),
        usage_(keyspaces.front()->turn().usage),
        random_(keyspaces.front()->random()) {
    for (Keyspace* keyspace : keyspaces) {
      for (const int db : keyspace->databases_in_use()) {
        if (db < 0 && !IsShadowDb(db)) continue;
        const Source source{keyspace, db, keyspace->DatabaseIfAny(db)};
        if (EligibleIn(source) < source.database->frozen.keys / kMaxFrozenPerEligible) continue;
        sources_.push_back(source);
        eligible_ += EligibleIn(source);
      }
    }
  }

  bool CanEvict() const { return eligible_ != 0; }

  // Returns the bytes freed.
  size_t EvictOne(int samples) {
    const bool ranks = policy_ != kAllKeysRandom && policy_ != kVolatileRandom;
    const size_t count = !ranks ? 1 : samples + (pool_.empty() ? kPoolSize : 0);
    // Drawn first and read afterwards, so that their cache misses overlap.
    drawn_.clear();
    while (drawn_.size() < count) drawn_.push_back(Draw());
    for (const Candidate& candidate : drawn_) Consider(candidate);

    const Candidate victim = pool_.back();
    pool_.pop_back();
    Keyspace& keyspace = *victim.keyspace;
    const size_t before = keyspace.memory();
    keyspace.Evict(Key(victim.db, victim.entry->key()), *victim.entry);
    // Its shadow may have gone with it.
    eligible_ = 0;
    for (const Source& source : sources_) eligible_ += EligibleIn(source);
    return before - std::min(before, keyspace.memory());
  }

 private:
  size_t EligibleIn(const Source& source) const {
    const Database& database = *source.database;
    const size_t all = volatile_only_ ? database.expiring : database.table.size();
    return all - (volatile_only_ ? database.frozen.expiring : database.frozen.keys);
  }

  Candidate Draw() {
    const Source* source = sources_.data();
    for (size_t pick = random_.Below(eligible_); pick >= EligibleIn(*source); ++source) {
      pick -= EligibleIn(*source);
    }
    Entry* entry = DrawFrom(*source->database);
    while (source->database->frozen.keys != 0 &&
           source->keyspace->IsFrozen(Key(source->db, entry->key()))) {
      entry = DrawFrom(*source->database);
    }
    Prefetch(entry);
    if (IsShadowDb(source->db)) {
      // Hits do not touch a live key's shadow, so it is as warm as the key, and goes with it.
      const Key owner(CounterpartDb(source->db), entry->key());
      if (Entry* live = source->keyspace->FindStored(owner)) {
        return {0, source->keyspace, owner.db, live};
      }
    }
    return {0, source->keyspace, source->db, entry};
  }

  Entry* DrawFrom(const Database& database) {
    const Table& table = database.table;
    Entry* entry = volatile_only_ ? table.SampleTimed(random_) : table.Sample(random_);
    // A hash is timed too when only its fields expire.
    while (volatile_only_ && table.timed() != database.expiring && entry->expiry() == kNever) {
      entry = table.SampleTimed(random_);
    }
    return entry;
  }

  uint64_t Coldness(const Entry& entry) const {
    if (policy_ == kVolatileTtl) return kNever - entry.expiry();
    return usage_.Coldness(entry.usage());
  }

  // The pool keeps the coldest keys seen so far, the coldest last.
  void Consider(Candidate candidate) {
    candidate.coldness = Coldness(*candidate.entry);
    if (pool_.size() == kPoolSize && candidate.coldness <= pool_.front().coldness) return;
    if (std::any_of(pool_.begin(), pool_.end(),
                    [&](const Candidate& other) { return other.entry == candidate.entry; })) {
      return;
    }
    const auto colder = std::find_if(pool_.begin(), pool_.end(), [&](const Candidate& other) {
      return other.coldness >= candidate.coldness;
    });
    pool_.insert(colder, candidate);
    if (pool_.size() > kPoolSize) pool_.erase(pool_.begin());
  }

  EvictionPolicy policy_;
  bool volatile_only_;
  Usage usage_;
  Random& random_;
  std::vector<Source> sources_;
  size_t eligible_ = 0;
  std::vector<Candidate> drawn_;
  std::vector<Candidate> pool_;
};

}  // namespace

size_t EvictKeys(std::span<Keyspace* const> keyspaces, EvictionPolicy policy, int samples,
                 size_t bytes) {
  if (policy == kNoEviction) return 0;
  Evictor evictor(keyspaces, policy);
  size_t freed = 0;
  while (freed < bytes && evictor.CanEvict()) freed += evictor.EvictOne(samples);
  return freed;
}

}  // namespace holdfast
