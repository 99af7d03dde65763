#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/keyspace/database_set.h"

namespace holdfast {

// Moves what a keyspace holds out of sparse pages, in steps of some tens of microseconds. No key or
// value changes, so nothing is logged or observed. One thread at a time: the one that has the
// keyspace, between commands.
class CompactionPass {
 public:
  explicit CompactionPass(DatabaseSet& databases) : databases_(databases) {}

  // Moves some keys of a database in use, from a Table::Scan cursor on, to new allocations if they
  // lie in `pages`, or in a sparse slab of the pool. Returns the next cursor.
  uint64_t Vacate(int db, uint64_t cursor, const PageSet& pages);
  // Moves a portion of one of the big values that Vacate has put off. False if there were none.
  bool VacateRest(const PageSet& pages);
  // About how many calls of those two go over every key.
  size_t StepsToVacate() const;
  // What going over every key would gain besides those pages. Any thread.
  size_t PoolSurplusBytes() const { return databases_.pool().SurplusBytes(); }

 private:
  struct BigValue {
    int db;
    std::string key;
    size_t portions;
    size_t next = 0;
  };

  DatabaseSet& databases_;
  std::vector<BigValue> big_values_;
};

}  // namespace holdfast
