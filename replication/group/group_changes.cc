#include "replication/group/group_changes.h"

#include <spdlog/spdlog.h>

#include "base/address.h"
#include "base/operation_queue.h"
#include "replication/log/stored_form.h"

namespace holdfast {

using namespace std::chrono_literals;

GroupChanges::GroupChanges(const GroupOptions& options, const Store& store, Driver& driver,
                           Persister& persister, Snapshotter& snapshotter, Primary& primary,
                           const LocalMember& local_member, Upstream& upstream,
                           Placement& placement, StatusReporter& status)
    : options_(options),
      store_(store),
      driver_(driver),
      persister_(persister),
      snapshotter_(snapshotter),
      primary_(primary),
      local_(local_member),
      upstream_(upstream),
      placement_(placement),
      status_(status) {}

bool GroupChanges::NeverUsed() const {
  return driver_.Inspect([](const LogView& view, const consensus::Core& core) {
    const consensus::LogOutline& log = core.log();
    return view.alone && view.snapshot == 0 && log.Bytes(0, view.last) == 0 &&
           log.configuration_index() == 1;
  });
}

Status GroupChanges::SettleIdentity(bool never_used) {
  // Three nodes that were each tried out alone would otherwise stay three primaries.
  if (never_used && options_.peers.size() > 1 && driver_.failure().ok()) {
    TRY(persister_.Replace([](const Store::Contents&) {
      return Store::Change{Identity{RandomId()}, StoredVote{}, SnapshotInfo{}, true};
    }));
  }
  // A new node without peers is a single node. So is a read replica that starts without a source.
  const Identity identity = store_.contents().identity;
  const bool unattached = identity.group_id == 0 || !identity.followed.empty();
  if (!unattached || options_.replica_of || !options_.peers.empty()) return Ok();
  return BecomeSingle();
}

Status GroupChanges::StartFollowing(const Address& source) {
  const LogView view = driver_.view();
  if (!view.following && (!view.alone || options_.peers.size() > 1)) {
    return Error("a member of a group cannot become a read replica");
  }
  TRY(driver_.failure());
  // The node keeps its data until the copy has come, and stepping down forgets what is not stored.
  if (!primary_.fully_logged()) {
    TRY(AwaitDone([&](Group::Done done) { snapshotter_.Request(std::move(done)); }));
  }
  primary_.Drain(10s);
  driver_.SetFollowing(true);
  // Only stepping down ends the drain, so the next request must not come before it.
  driver_.Await([this](const LogView&) { return !primary_.active(); });
  primary_.BetweenCuts([] {});  // It has closed the other connections by then.
  upstream_.SetSource(source);
  status_.Publish();
  return Ok();
}

Status GroupChanges::StopFollowing() {
  const LogView view = driver_.view();
  if (!view.following) {
    return view.alone || primary_.active() ? Ok()
                                           : Error(
                                                 "a group elects its primary: use FAILOVER, or "
                                                 "recover if the majority is lost");
  }
  TRY(driver_.failure());
  upstream_.SetSource(std::nullopt);
  const Identity identity = store_.contents().identity;
  if (identity.group_id == 0 || !identity.followed.empty()) TRY(BecomeSingle());
  driver_.SetFollowing(false);
  return AwaitServing();
}

Status GroupChanges::Recover() {
  const LogView view = driver_.view();
  if (view.following) return Error("this is a read replica: use REPLICAOF NO ONE");
  const bool led = view.leader != consensus::kNobody || view.alone;
  if (led && !placement_.awaits_peers()) return Error("the group has a primary");
  if (view.last == 0) return Error("this node has no data to recover");
  // Its address shows that it has been in a group, so that it need not wait for --peers.
  TRY(BecomeSingle(AddressText(local_.address())));
  placement_.Review(driver_.configuration(), {});
  status_.Publish();
  spdlog::warn("Recovered by force: this node is the only member of a new group");
  return AwaitServing();
}

// The new ID keeps the old members out, should they come back.
Status GroupChanges::BecomeSingle(const std::string& address) {
  return persister_.Replace([&](const Store::Contents& contents) {
    return Founding(contents, RandomId(), {{{contents.identity.node_id, address, true}}});
  });
}

// So that a write that follows the reply succeeds. With much to apply, it meets READONLY for a
// while.
Status GroupChanges::AwaitServing() {
  driver_.Await([this](const LogView& view) { return view.failed || primary_.active(); }, 5s);
  return driver_.failure();
}

}  // namespace holdfast
