#include "replication/group/copy_counter.h"

namespace holdfast {

using consensus::Core;
using consensus::Index;

CopyCounter::CopyCounter(const Driver& driver, Persister& persister, Primary& primary,
                         const Feeds& feeds, std::function<void()> check_soon)
    : driver_(driver),
      persister_(persister),
      primary_(primary),
      feeds_(feeds),
      check_soon_(std::move(check_soon)) {}

uint64_t CopyCounter::Await(CopiesWanted wanted, std::function<void(Copies)> done) {
  const uint64_t ticket = waits_.Add(wanted, BootTime(), std::move(done));
  primary_.AfterNextCut([this, ticket](std::optional<Index> index) {
    persister_.SyncSoon();
    waits_.Place(ticket, index);
    Check();
    check_soon_();
  });
  return ticket;
}

void CopyCounter::EndWait(uint64_t ticket) {
  waits_.Expire(ticket);
  check_soon_();
}

void CopyCounter::Observe(const LogView& view, const Core& core) {
  if (waits_.empty()) return;
  Index sum = view.synced;
  for (const consensus::Peer& peer : core.peers()) sum += peer.synced_index;
  if (std::exchange(synced_sum_, sum) != sum) check_soon_();
}

bool CopyCounter::Counts(const consensus::Peer& peer, const LogView& view, consensus::Time now) {
  return peer.answered && now - *peer.answered < view.timing.patience();
}

void CopyCounter::Check() {
  if (waits_.empty()) return;
  CopyWaits::Disks disks{.leading = primary_.active()};
  const consensus::Time now = BootTime();
  driver_.Inspect([&](const LogView& view, const Core& core) {
    disks.leading = disks.leading && !primary_.Deposed(view);
    disks.local = primary_.fully_logged() ? view.synced : 0;
    for (const consensus::Peer& peer : core.peers()) {
      if (Counts(peer, view, now)) disks.replicas.push_back(peer.synced_index);
    }
  });
  for (const Feeds::Reader& reader : feeds_.readers()) disks.replicas.push_back(reader.synced);
  waits_.Check(disks, now);
}

}  // namespace holdfast
