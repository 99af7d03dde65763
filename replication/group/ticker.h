#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/worker.h"
#include "replication/group/copy_counter.h"
#include "replication/group/operations.h"
#include "replication/group/readiness_watch.h"
#include "replication/log/disk_watch.h"
#include "replication/log/election_log.h"

namespace holdfast {

// The thread that gives the core the time, and gives up the lead when this node's disk stalls or
// fills, its priority is 0, or it is not ready to begin. Its owner starts and stops it; any thread
// may notify.
class Ticker {
 public:
  Ticker(Driver& driver, const Persister& persister, const DiskWatch& disk_watch,
         const Primary& primary, const LocalMember& local_member, ReadinessWatch& readiness,
         Operations& operations, CopyCounter& copies);

  // `ticked` comes on that thread, at the end of each tick.
  void Start(std::function<void()> ticked);
  void Stop() { worker_.Stop(); }
  void Notify() { worker_.Notify(); }

 private:
  void Tick();
  void NoteNews(const consensus::Core& core);
  void YieldIfUnfit(const LogView& view);

  Driver& driver_;
  const Persister& persister_;
  const DiskWatch& disk_watch_;
  const Primary& primary_;
  const LocalMember& local_;
  ReadinessWatch& readiness_;
  Operations& operations_;
  CopyCounter& copies_;
  std::function<void()> ticked_;
  ElectionLog election_log_;
  std::vector<std::string> news_;  // Noted under the driver's lock, and logged outside it.
  Worker worker_;
};

}  // namespace holdfast
