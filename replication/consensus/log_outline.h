#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "replication/consensus/types.h"

namespace holdfast::consensus {

// A log without its payloads. Belongs to the thread of its Core.
class LogOutline {
 public:
  explicit LogOutline(Prefix prefix);

  // The last entry that was dropped. Indexes passed in lie between it and last().
  Position base() const { return base_; }
  Position last() const;
  Term TermAt(Index index) const;
  // False outside the log.
  bool Holds(Position position) const;
  // The last position that exceeds `bound` in neither index nor term, or else the base.
  Position LastWithin(Position bound) const;
  // `index` is after the base.
  Entry EntryAt(Index index) const;
  // The size of the payloads in (after, through].
  uint64_t Bytes(Index after, Index through) const;
  Prefix PrefixThrough(Index index) const;

  // The newest one, which is in force whether or not it has committed (§4.1).
  const Configuration& configuration() const { return *configurations_.back().configuration; }
  Index configuration_index() const { return configurations_.back().index; }

  void Append(const Entry& entry);
  void DropAfter(Index index);
  void DropThrough(Index index);

 private:
  struct Row {
    Term term;
    uint64_t running_bytes;
    EntryKind kind;
  };
  struct ConfigurationRow {
    Index index;
    std::shared_ptr<const Configuration> configuration;
  };

  uint64_t RunningBytes(Index index) const;
  const Row& RowAt(Index index) const;
  const ConfigurationRow& ConfigurationAt(Index index) const;

  Position base_;
  uint64_t base_running_bytes_ = 0;
  std::deque<Row> rows_;
  std::vector<ConfigurationRow> configurations_;  // The first is in force at the base.
};

}  // namespace holdfast::consensus
