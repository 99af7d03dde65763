#include "replication/membership/handover.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/address.h"
#include "proto/peer.pb.h"
#include "replication/membership/membership_changes.h"

namespace holdfast {
namespace {

using consensus::Core;
using consensus::kNobody;
using consensus::NodeId;
using namespace std::chrono_literals;

constexpr auto kRequestTimeout = 2s;
constexpr auto kLookEvery = 2ms;
constexpr auto kCloseLag = 500ms;
constexpr auto kBetweenTries = 2s;
constexpr int64_t kLongestWaitMs = int64_t{1} << 40;

const consensus::Peer* FindVoter(const Core& core, const Address& address) {
  const consensus::Member* member = FindMember(core.configuration(), AddressText(address));
  if (member == nullptr || !member->voter) return nullptr;
  const auto found = std::ranges::find(core.peers(), member->id, &consensus::Peer::id);
  return found == core.peers().end() ? nullptr : &*found;
}

// Given time, a successor that is silent now may yet answer.
Status CheckRequest(const LogView& view, const Core& core, const FailoverRequest& request) {
  if (!view.serving) return Error("this node is not the primary");
  const bool patient = request.timeout_ms != 0 || request.until_aborted;
  if (!request.target) {
    const bool any = patient ? core.configuration().CountVoters() > 1 : core.Successor() != kNobody;
    return any ? Ok() : Error("no other member is able to take over");
  }
  const consensus::Peer* peer = FindVoter(core, *request.target);
  if (peer == nullptr) return Error("the target is not another voting member");
  if (!patient &&
      (!peer->answered || BootTime() - *peer->answered > view.timing.answer_timeout())) {
    return Error("the target does not answer");
  }
  if (peer->answered && peer->priority == 0) {
    return Error("the target has a priority of 0, or a full disk");
  }
  return Ok();
}

// A voter that could serve at once, has the log up to `index`, and has answered since `since`; or
// kNobody.
NodeId ReadyHeir(const Core& core, const FailoverRequest& request, consensus::Index index,
                 consensus::Time since) {
  const auto ready = [&](const consensus::Peer& peer) {
    return peer.answered >= since && peer.synced_index >= index &&
           peer.readiness < Readiness::kBusy;
  };
  if (request.target) {
    const consensus::Peer* peer = FindVoter(core, *request.target);
    return peer != nullptr && ready(*peer) ? peer->id : kNobody;
  }
  const auto best = std::ranges::find(core.peers(), core.Successor(), &consensus::Peer::id);
  return best != core.peers().end() && ready(*best) ? best->id : kNobody;
}

Status PassLead(Driver& driver, Primary& primary, NodeId heir) {
  const consensus::Duration patience = driver.view().timing.patience();
  if (!primary.Drain(patience)) return Error("the last writes did not commit in time");
  Status begun = Error("this node is not the primary");
  LogView before;
  primary.BetweenCuts([&] {
    driver.Step([&](Core& core, const LogView& view) {
      before = view;
      begun = core.TransferLeadership(heir, BootTime());
    });
  });
  TRY(std::move(begun));
  // The heir may need this node's vote, so a node that is shutting down stays until then.
  driver.Await(
      [&](const LogView& view) {
        return view.serving || (view.leader != kNobody && view.leader != before.node_id);
      },
      patience);
  return driver.view().leading ? Error("the target did not take over in time") : Ok();
}

}  // namespace

Status Handover::Run(const FailoverRequest& request, const std::function<void()>& started) {
  TRY(driver_.Inspect(
      [&](const LogView& view, const Core& core) { return CheckRequest(view, core, request); }));
  wait_ = {.request = request, .term = driver_.view().term};
  state_ = FailoverState::kWaitingForSync;
  primary_.HoldWrites(true);
  if (!request.answer_when_caught_up) started();
  return Try([&] {
    if (request.answer_when_caught_up) started();
  });
}

bool Handover::KeepWaiting() {
  if (state_ != FailoverState::kWaitingForSync) return false;
  if (BootTime() > wait_.marked_at + kCloseLag) {
    wait_.marked_at = BootTime();
    wait_.mark =
        driver_.Inspect([](const LogView&, const Core& core) { return core.log().last().index; });
  }
  std::this_thread::sleep_for(5 * kLookEvery);
  const Result<NodeId> heir = FindHeir(wait_.mark, wait_.marked_at);
  if (!heir.ok()) return CallOff(heir.status()).ok();
  if (*heir == kNobody || BootTime() < wait_.next_try) return true;
  primary_.HoldWrites(true);
  return Try([] {}).ok();
}

// Writes are held when it begins, and go on when it ends.
Status Handover::Try(const std::function<void()>& caught_up) {
  const Result<NodeId> heir = AwaitHeir();
  Status status;
  if (!heir.ok()) {
    status = CallOff(heir.status());
  } else if (*heir != kNobody) {
    caught_up();
    status = Transfer(*heir);
  } else if (wait_.request.until_aborted) {
    wait_.next_try = BootTime() + kBetweenTries;
  } else {
    status = CallOff(
        Error("the successor did not catch up in time, and to promote it would lose writes"));
  }
  primary_.HoldWrites(false);
  return status;
}

Result<NodeId> Handover::AwaitHeir() {
  const consensus::Time began = BootTime();
  const std::chrono::milliseconds given(std::min(wait_.request.timeout_ms, kLongestWaitMs));
  const consensus::Timing timing = driver_.view().timing;
  const consensus::Time deadline = began + (given == 0ms ? timing.patience() : given);
  // A member that wakes first answers old heartbeats, and the core would refuse it on those.
  const consensus::Duration fresh = timing.answer_timeout() * 2 / 3;
  driver_.Step([&](Core& core, const LogView&) { core.Ping(began); });
  persister_.SyncSoon();
  for (; state_ == FailoverState::kWaitingForSync; std::this_thread::sleep_for(kLookEvery)) {
    TRY(const NodeId heir,
        FindHeir(std::nullopt, std::max<consensus::Time>(began, BootTime() - fresh)));
    FailoverState waiting = FailoverState::kWaitingForSync;
    if (heir != kNobody && state_.compare_exchange_strong(waiting, FailoverState::kInProgress)) {
      return heir;
    }
    if (BootTime() >= deadline) return kNobody;
  }
  return Error("FAILOVER was aborted");
}

Result<NodeId> Handover::FindHeir(std::optional<consensus::Index> index, consensus::Time since) {
  if (stopping_) return Error("the server is shutting down");
  return driver_.Inspect([&](const LogView& view, const Core& core) -> Result<NodeId> {
    if (!view.serving || view.term != wait_.term) return Error("this node is not the primary");
    return ReadyHeir(core, wait_.request, index.value_or(core.log().last().index), since);
  });
}

Status Handover::CallOff(Status why) {
  spdlog::warn("The handover is called off: {}", why.message());
  state_ = FailoverState::kNone;
  return why;
}

Status Handover::AtOnce() {
  const NodeId heir = driver_.Inspect([](const LogView& view, const Core& core) {
    return view.serving ? core.Successor() : kNobody;
  });
  return heir == kNobody ? Error("no other member is able to take over") : Transfer(heir);
}

Status Handover::Transfer(NodeId heir) {
  spdlog::info("Handing over");
  state_ = FailoverState::kInProgress;
  Status status = PassLead(driver_, primary_, heir);
  if (!status.ok()) {
    spdlog::warn("The handover failed: {}", status.message());
    primary_.Unpause();
  }
  state_ = FailoverState::kNone;
  return status;
}

Status Handover::Abort() {
  FailoverState state = FailoverState::kWaitingForSync;
  if (state_.compare_exchange_strong(state, FailoverState::kNone)) return Ok();
  // The successor may have been told to campaign, which cannot be taken back.
  return Error(state == FailoverState::kNone
                   ? "ERR No failover in progress."
                   : "ERR FAILOVER can no longer be aborted: the successor is taking over.");
}

Status AskForHandover(Driver& driver, LocalMember& local_member, Mesh& mesh,
                      const std::string& target) {
  const LogView view = driver.view();
  if (view.following) return Error("a read replica has no say in its group");
  if (view.leader == kNobody) return Error("the group has no primary");
  TRY(const Greeted greeted, local_member.DialMember(mesh.ContactOf(view.leader).address,
                                                     Purpose::kFailover, view.leader));
  peer::Frame frame;
  frame.set_primary(target);
  TRY(greeted.link->Send(frame, view.timing.patience()));
  return greeted.link->Receive(frame, 5 * view.timing.patience());
}

Status ServeHandover(Link& link, const std::function<Status(const std::string&)>& hand_over) {
  peer::Frame frame;
  TRY(link.Receive(frame, kRequestTimeout));
  TRY(hand_over(frame.primary()));
  return link.Send({}, kRequestTimeout);
}

}  // namespace holdfast
