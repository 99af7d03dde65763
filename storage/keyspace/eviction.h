#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "storage/keyspace/eviction_policy.h"

namespace holdfast {

class Entry;
class Keyspace;
struct Database;

// How the keys that a keyspace would sweep next are spread over the ranks. A key of a lower rank
// should go sooner. Ranks of one policy compare across keyspaces, and over time.
class RankSurvey {
 public:
  // One key that was looked at, which stands for `keys`.
  struct Sample {
    uint64_t rank;
    double keys;
  };

  RankSurvey() = default;
  explicit RankSurvey(std::vector<Sample> samples);

  // The rank up to which the surveys together have one in `one_in` of their keys.
  static uint64_t Cutoff(std::span<const RankSurvey* const> surveys, int one_in);

 private:
  double KeysUpTo(uint64_t rank) const;

  std::vector<Sample> rising_;  // Each with the keys of those before it too.
};

// Goes round and round a keyspace in the order of its tables, and evicts the keys that rank no
// higher than a cutoff. Unlike random draws, that meets each key once a lap, and reads the table
// in sequence. For the thread that has the keyspace, within a turn and between commands.
class EvictionSweep {
 public:
  struct Progress {
    size_t freed = 0;  // Bytes.
    size_t seen = 0;   // Keys.
    double laps = 0;
  };

  explicit EvictionSweep(Keyspace& keyspace) : keyspace_(keyspace) {}

  // How many keys the policy may evict. The other two need this to have been called since the
  // keyspace last changed, and to have found some.
  size_t Recount(EvictionPolicy policy);
  RankSurvey Survey();
  // Takes some microseconds, and stops sooner once it has freed `bytes`.
  Progress Step(uint64_t cutoff, size_t bytes);

 private:
  // The sweep's place in one database. All are kept about equally many laps on.
  struct Hand {
    int db;
    size_t eligible = 0;
    uint64_t cursor = 0;
    double laps = 0;
  };
  struct Candidate {
    int db;
    Entry* entry;  // Null if nothing may be evicted.
  };

  Hand& HandOf(int db);
  size_t EligibleIn(const Database& database) const;
  // Fills `entries_`, and returns the next cursor.
  uint64_t Gather(int db, uint64_t cursor, size_t count);
  Candidate CandidateFor(int db, Entry& entry) const;
  uint64_t RankOf(const Entry& entry);

  Keyspace& keyspace_;
  EvictionPolicy policy_ = EvictionPolicy::kNoEviction;
  std::vector<Hand> hands_;  // By database.
  size_t eligible_ = 0;
  double laps_ = 0;  // Of the hand that is furthest behind.
  std::vector<Entry*> entries_;
};

}  // namespace holdfast
