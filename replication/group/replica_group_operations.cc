// What an operator can ask of a group.
#include <spdlog/spdlog.h>

#include <future>

#include "base/address.h"
#include "base/reply_error.h"
#include "replication/group/replica_group.h"
#include "replication/log/stored_form.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;
using Started = std::function<void()>;

Status Await(const std::function<void(Group::Done)>& call) {
  const auto promise = std::make_shared<std::promise<Status>>();
  auto outcome = promise->get_future();
  call([promise](Status status) { promise->set_value(std::move(status)); });
  return outcome.get();
}

Group::Done ForClient(Group::Done done) {
  return [done = std::move(done)](Status status) { done(AsReply(std::move(status))); };
}

}  // namespace

void ReplicaGroup::OpenSnapshot(std::function<void(Result<std::shared_ptr<PieceReader>>)> done) {
  TakeSnapshot([this, reply = std::move(done)](const Status& taken) {
    Result<std::unique_ptr<PieceReader>> reader = taken.ok() ? store_->ReadSnapshot() : taken;
    reader.ok() ? reply(*std::move(reader)) : reply(reader.status());
  });
}

void ReplicaGroup::ReadPiece(std::shared_ptr<PieceReader> reader,
                             std::function<void(Result<std::optional<std::string>>)> done) {
  const auto piece = std::make_shared<std::optional<std::string>>();
  operations_.Post(
      [source = std::move(reader), piece](const Started&) -> Status {
        TRY(*piece, source->NextPiece());
        return Ok();
      },
      [piece, reply = std::move(done)](Status status) {
        status.ok() ? reply(std::move(*piece)) : reply(AsReply(std::move(status)));
      });
}

void ReplicaGroup::SetLogging(bool logging, Done done) {
  const LogView view = driver_.view();
  if (!logging && !view.following && (!view.alone || !feeds_.readers().empty())) {
    return done(Error("a node with replicas or in a group needs its log"));
  }
  primary_.SetLogging(logging, done);
}

void ReplicaGroup::Failover(FailoverRequest request, Done done) {
  PostFailover(std::move(request), ForClient(std::move(done)));
}

void ReplicaGroup::PostFailover(FailoverRequest request, Done done) {
  if (driver_.view().leading && handover_.state() != FailoverState::kNone) {
    return done(Error("FAILOVER already in progress."));
  }
  operations_.Post(
      [this, request](const Started& started) {
        if (driver_.view().leading) return handover_.Run(request, started);
        return AskForHandover(driver_, local_, mesh_,
                              request.target ? AddressText(*request.target) : "");
      },
      std::move(done));
}

Status ReplicaGroup::HandOverFor(const std::string& target) {
  if (!driver_.view().leading) return Error("this node is not the primary");
  return Await([&](Done done) { PostFailover({AddressFromText(target)}, std::move(done)); });
}

void ReplicaGroup::AddMember(Address address, Done done) {
  operations_.Post([this, address](const Started&) { return membership_.Add(address); },
                   ForClient(std::move(done)));
}

void ReplicaGroup::RemoveMember(std::string member, Done done) {
  operations_.Post([this, member](const Started&) { return membership_.Remove(member); },
                   ForClient(std::move(done)));
}

void ReplicaGroup::Follow(std::optional<Address> source, Done done) {
  operations_.Post(
      [this, source](const Started& started) {
        return source ? StartFollowing(*source, started) : StopFollowing();
      },
      ForClient(std::move(done)));
}

Status ReplicaGroup::StartFollowing(const Address& source, const Started& started) {
  const LogView view = driver_.view();
  if (!view.following && (!view.alone || options_.peers.size() > 1)) {
    return Error("a member of a group cannot become a read replica");
  }
  TRY(driver_.failure());
  // The node keeps its data until the copy has come, and stepping down forgets what is not stored.
  if (!primary_.fully_logged()) TRY(Await([&](Done done) { TakeSnapshot(std::move(done)); }));
  // Stepping down closes the caller's connection. A replica answers once the source has changed.
  if (!view.following) started();
  primary_.Drain(10s);
  driver_.SetFollowing(true);
  // Only stepping down ends the drain, so the next request must not come before it.
  driver_.Await([this](const LogView&) { return !primary_.active(); });
  upstream_.SetSource(source);
  PublishStatus();
  return Ok();
}

Status ReplicaGroup::StopFollowing() {
  const LogView view = driver_.view();
  if (!view.following) {
    return view.alone || primary_.active() ? Ok()
                                           : Error(
                                                 "a group elects its primary: use FAILOVER, or "
                                                 "recover if the majority is lost");
  }
  TRY(driver_.failure());
  upstream_.SetSource(std::nullopt);
  const Identity identity = store_->contents().identity;
  if (identity.group_id == 0 || !identity.followed.empty()) TRY(BecomeSingle());
  driver_.SetFollowing(false);
  return AwaitServing();
}

void ReplicaGroup::Recover(Done done) {
  operations_.Post(
      [this](const Started&) -> Status {
        const LogView view = driver_.view();
        if (view.following) return Error("this is a read replica: use REPLICAOF NO ONE");
        const bool led = view.leader != consensus::kNobody || view.alone;
        if (led && !placement_.awaits_peers()) return Error("the group has a primary");
        if (view.last == 0) return Error("this node has no data to recover");
        // Its address shows that it has been in a group, so that it need not wait for --peers.
        TRY(BecomeSingle(AddressText(local_.address())));
        placement_.Review(driver_.configuration(), {});
        PublishStatus();
        spdlog::warn("Recovered by force: this node is the only member of a new group");
        return AwaitServing();
      },
      ForClient(std::move(done)));
}

// The new ID keeps the old members out, should they come back.
Status ReplicaGroup::BecomeSingle(const std::string& address) {
  return driver_.Replace([&](const Store::Contents& contents) {
    return Founding(contents, RandomId(), {{{contents.identity.node_id, address, true}}});
  });
}

// So that a write that follows the reply succeeds. With much to apply, it meets READONLY for a
// while.
Status ReplicaGroup::AwaitServing() {
  driver_.Await([this](const LogView& view) { return view.failed || primary_.active(); }, 5s);
  return driver_.failure();
}

void ReplicaGroup::OpenPeerPort(std::string user, std::function<void(Result<PeerPort>)> done) {
  if (!taking_part_)
    return done(Error(ErrorCode::kLoading, "LOADING Holdfast is loading the dataset in memory"));
  const auto port = std::make_shared<PeerPort>();
  operations_.Post(
      [this, port, user = std::move(user)](const Started&) -> Status {
        TRY(feeds_.Available());
        TRY(*port, local_.ListenAsSource(user));
        return Ok();
      },
      [port, reply = std::move(done)](Status status) {
        status.ok() ? reply(*port) : reply(AsReply(std::move(status)));
      });
}

}  // namespace holdfast
