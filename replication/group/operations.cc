#include "replication/group/operations.h"

#include "base/address.h"
#include "base/reply_error.h"

namespace holdfast {
namespace {

using Started = std::function<void()>;

Group::Done ForClient(Group::Done done) {
  return [done = std::move(done)](Status status) { done(AsReply(std::move(status))); };
}

}  // namespace

Operations::Operations(Driver& driver, LocalMember& local_member, Mesh& mesh, const Feeds& feeds,
                       MembershipChanges& membership, Handover& handover,
                       GroupChanges& group_changes)
    : driver_(driver),
      local_(local_member),
      mesh_(mesh),
      feeds_(feeds),
      membership_(membership),
      handover_(handover),
      group_changes_(group_changes) {}

void Operations::ReadPiece(std::shared_ptr<PieceReader> reader,
                           std::function<void(Result<std::optional<std::string>>)> done) {
  const auto piece = std::make_shared<std::optional<std::string>>();
  queue_.Post(
      [source = std::move(reader), piece](const Started&) -> Status {
        TRY(*piece, source->NextPiece());
        return Ok();
      },
      [piece, reply = std::move(done)](Status status) {
        status.ok() ? reply(std::move(*piece)) : reply(AsReply(std::move(status)));
      });
}

void Operations::Failover(FailoverRequest request, Done done) {
  PostFailover(std::move(request), ForClient(std::move(done)));
}

void Operations::PostFailover(FailoverRequest request, Done done) {
  if (driver_.view().leading && handover_.state() != FailoverState::kNone) {
    return done(Error("FAILOVER already in progress."));
  }
  queue_.Post(
      [this, request = std::move(request)](const Started& started) {
        if (!driver_.view().leading) {
          return AskForHandover(driver_, local_, mesh_,
                                request.target ? AddressText(*request.target) : "");
        }
        Status status = handover_.Run(request, started);
        if (request.until_aborted) PostWaitStep();
        return status;
      },
      std::move(done));
}

// In steps, so that other operations get their turns however long it takes.
void Operations::PostWaitStep() {
  queue_.Post(
      [this](const Started&) {
        if (handover_.KeepWaiting()) PostWaitStep();
        return Ok();
      },
      [](const Status&) {});
}

Status Operations::HandOverFor(const std::string& target) {
  if (!driver_.view().leading) return Error("this node is not the primary");
  return AwaitDone([&](Done done) { PostFailover({AddressFromText(target)}, std::move(done)); });
}

void Operations::Yield() {
  if (yielding_.exchange(true)) return;
  queue_.Post([this](const Started&) { return handover_.AtOnce(); },
              [this](const Status&) { yielding_ = false; });
}

void Operations::AddMember(const Address& address, Done done) {
  queue_.Post([this, address](const Started&) { return membership_.Add(address); },
              ForClient(std::move(done)));
}

void Operations::RemoveMember(const std::string& member, Done done) {
  queue_.Post([this, member](const Started&) { return membership_.Remove(member); },
              ForClient(std::move(done)));
}

void Operations::Follow(const std::optional<Address>& source, Done done) {
  queue_.Post(
      [this, source](const Started&) {
        return source ? group_changes_.StartFollowing(*source) : group_changes_.StopFollowing();
      },
      ForClient(std::move(done)));
}

void Operations::Recover(Done done) {
  queue_.Post([this](const Started&) { return group_changes_.Recover(); },
              ForClient(std::move(done)));
}

void Operations::OpenPeerPort(std::string user, std::function<void(Result<PeerPort>)> done) {
  const auto port = std::make_shared<PeerPort>();
  queue_.Post(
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
