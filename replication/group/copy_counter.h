#pragma once

#include <functional>

#include "replication/followers/feeds.h"
#include "replication/log/copy_waits.h"
#include "replication/log/persister.h"

namespace holdfast {

// Answers WAIT and WAITAOF, by counting the disks that have synced a client's work. Any thread may
// call it, but only Observe and idle under the driver's lock.
class CopyCounter {
 public:
  // `check_soon` must not block, and must lead to Check.
  CopyCounter(const Driver& driver, Persister& persister, Primary& primary, const Feeds& feeds,
              std::function<void()> check_soon);

  // As Group::AwaitCopies and Group::EndWait.
  uint64_t Await(CopiesWanted wanted, std::function<void(Copies)> done);
  void EndWait(uint64_t ticket);
  void EndAll() { waits_.Check({}, BootTime()); }
  bool idle() const { return waits_.empty(); }

  // The driver's `changed` hook.
  void Observe(const LogView& view, const consensus::Core& core);
  // Ends the waits that are met or over.
  void Check();
  // Whether a peer has answered lately enough for its copy to count.
  static bool Counts(const consensus::Peer& peer, const LogView& view, consensus::Time now);

 private:
  const Driver& driver_;
  Persister& persister_;
  Primary& primary_;
  const Feeds& feeds_;
  const std::function<void()> check_soon_;
  CopyWaits waits_;
  consensus::Index synced_sum_ = 0;  // Under the driver's lock.
};

}  // namespace holdfast
