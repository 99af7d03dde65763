#include "replication/handover.h"

#include <spdlog/spdlog.h>

#include "proto/peer.pb.h"
#include "replication/roster.h"

namespace holdfast {
namespace {

using consensus::Core;
using consensus::kNobody;
using consensus::NodeId;
using namespace std::chrono_literals;

constexpr auto kTimeout = 1s;

Result<NodeId> ChooseHeir(const LogView& view, const Core& core, const std::string& target) {
  if (!view.serving) return Error("this node is not the primary");
  if (target.empty()) {
    if (core.Successor() != kNobody) return core.Successor();
    return Error("no other member is able to take over");
  }
  const consensus::Member* member = FindMember(core.configuration(), target);
  for (const consensus::Peer& peer : core.peers()) {
    if (member == nullptr || peer.id != member->id || !member->voter) continue;
    if (!peer.answered || BootTime() - *peer.answered > 300ms)
      return Error("the target does not answer");
    if (peer.priority == 0) return Error("the target has a priority of 0, or a full disk");
    return peer.id;
  }
  return Error("the target is not another voting member");
}

Status Transfer(Driver& driver, Primary& primary, NodeId heir) {
  if (!primary.Drain(kTimeout)) return Error("the last writes did not commit in time");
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
      kTimeout);
  return driver.view().leading ? Error("the target did not take over in time") : Ok();
}

}  // namespace

Status HandOver(Driver& driver, Primary& primary, const std::string& target,
                const std::function<void()>& started) {
  TRY(const NodeId heir, driver.Inspect([&](const LogView& view, const Core& core) {
    return ChooseHeir(view, core, target);
  }));
  started();
  spdlog::info("Handing over");
  Status status = Transfer(driver, primary, heir);
  if (status.ok()) return status;
  spdlog::warn("The handover failed: {}", status.message());
  primary.Unpause();
  return status;
}

Status AskForHandover(Driver& driver, Presence& presence, Mesh& mesh, const std::string& target) {
  const LogView view = driver.view();
  if (view.following) return Error("a read replica has no say in its group");
  if (view.leader == kNobody) return Error("the group has no primary");
  TRY(const Greeted greeted,
      presence.DialMember(mesh.ContactOf(view.leader).address, Purpose::kFailover, view.leader));
  peer::Frame frame;
  frame.set_primary(target);
  TRY(greeted.link->Send(frame, kTimeout));
  return greeted.link->Receive(frame, 5 * kTimeout);
}

Status ServeHandover(Link& link, const std::function<Status(const std::string&)>& hand_over) {
  peer::Frame frame;
  TRY(link.Receive(frame, kTimeout));
  TRY(hand_over(frame.primary()));
  return link.Send({}, kTimeout);
}

}  // namespace holdfast
