#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "storage/effects/effect.h"
#include "storage/keyspace/slot_scan.h"
#include "storage/keyspace/snapshot_writer.h"

namespace holdfast {

// Turns some slots of a keyspace that goes on changing into one stream of effects. Once `copied`,
// replaying all that Take has given rebuilds those slots as they are now.
//
// A key that the pass has not reached is copied when it gets there, so changes to it are left out.
// Changes to the others are passed on from the log. So a write saves nothing ahead, and a snapshot
// may run at the same time. For whoever has the keyspace.
class SlotExport {
 public:
  // Past `max_backlog` bytes that nobody has taken, it fails.
  SlotExport(Keyspace& keyspace, const SlotSet& slots, size_t max_backlog);
  SlotExport(const SlotExport&) = delete;
  SlotExport& operator=(const SlotExport&) = delete;
  ~SlotExport();

  // Must be given all the keyspace's effects, up to the present, before any other call.
  void Follow(std::string_view effects);
  // Copies for some tens of microseconds.
  void Step();
  bool copied() const { return scan_.done() && big_values_.empty(); }
  // Whole effects. After an error the stream is of no use.
  Result<std::string> Take();

  size_t ready_bytes() const { return ready_.size(); }
  uint64_t keys_copied() const { return keys_copied_; }
  // How much of the stream is copies, and not changes.
  uint64_t bytes_copied() const { return bytes_copied_; }

 private:
  // A value as it was when the pass met it, and the changes that must wait for its last piece.
  struct Unfinished : BigValue {
    using BigValue::BigValue;
    std::string changes;
  };
  using BigValues = std::list<Unfinished>;

  void Copy(const Key& key, const Entry& entry);
  void StepBigValue();
  BigValues::iterator FindBig(const Key& key);
  void Drop(BigValues::iterator value);
  void PassOn(const Key& key, std::string_view effect);
  void FollowTransfer(const Effect& effect, const Key& from, std::string_view bytes);
  void CopyAgain(const Key& key);
  void Fail(std::string_view why);

  Keyspace& keyspace_;
  SlotScan scan_;
  size_t max_backlog_;
  uint64_t replacements_;
  Status failure_;
  std::string ready_;
  BigValues big_values_;
  size_t waiting_bytes_ = 0;  // In the `changes` of all big values.
  // Within Follow: keys that got a value from a key of which the stream has no whole copy.
  std::vector<Key> outdated_;
  uint64_t keys_copied_ = 0;
  uint64_t bytes_copied_ = 0;
};

}  // namespace holdfast
