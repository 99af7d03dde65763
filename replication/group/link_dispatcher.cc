#include "replication/group/link_dispatcher.h"

#include "base/address.h"

namespace holdfast {

LinkDispatcher::LinkDispatcher(const GroupOptions& options, const LocalMember& local_member,
                               MembershipChanges& membership, Servers servers,
                               std::function<void(const Address&)> listed)
    : options_(options),
      local_(local_member),
      membership_(membership),
      servers_(servers),
      listed_(std::move(listed)) {}

void LinkDispatcher::Serve(Link& link) {
  const Result<Hello> hello = AnswerGreeting(
      link, [this](Purpose purpose) { return local_.SecretsFor(purpose); },
      [this](const Hello& asked) { return Admit(asked); });
  if (!hello.ok()) return;
  link.Trust();
  Status ended;
  switch (hello->purpose) {
    case Purpose::kProbe:
      break;
    case Purpose::kMessages:
      ended = servers_.mesh.ServeMessages(link, *hello);
      break;
    case Purpose::kSnapshot:
      ended = servers_.mesh.ServeSnapshot(link, *hello);
      break;
    case Purpose::kFollow:
      ended = servers_.feeds.Serve(link, *hello, [&] { return local_.Honours(hello->secret); });
      break;
    case Purpose::kFailover:
      ended = ServeHandover(link, [this](const std::string& target) {
        return servers_.operations.HandOverFor(target);
      });
      break;
    case Purpose::kCall:
      ended = servers_.calls.Serve(link);
      break;
    case Purpose::kMemberCall:
      ended = servers_.member_calls.Serve(link);
      break;
    case Purpose::kKeys:
      ended = servers_.keys.Serve(link);
      break;
    case Purpose::kPackets:
      ended = servers_.packets.Serve(link);
      break;
  }
  if (!ended.ok()) Refuse(link, ended);
}

Result<Card> LinkDispatcher::Admit(const Hello& hello) {
  const bool for_log = hello.purpose == Purpose::kMessages || hello.purpose == Purpose::kSnapshot;
  if (!open_ && !(for_log && open_for_log_)) return Error("it is loading its data");
  const Card own = local_.card();
  if (hello.purpose == Purpose::kProbe) return own;
  if (hello.purpose == Purpose::kCall) {
    if (!options_.answer_call) return Error("it runs without cluster-enabled yes");
    return own;
  }
  if (hello.purpose == Purpose::kMemberCall || hello.purpose == Purpose::kPackets) {
    const bool fellow = own.group_id != 0 && hello.card.group_id == own.group_id && !own.following;
    const bool served = hello.purpose == Purpose::kPackets || options_.answer_member;
    if (!fellow || !served) return Error("it is in another group");
    return own;
  }
  if (hello.purpose == Purpose::kFollow) {
    TRY(servers_.feeds.Available());
    return own;
  }
  if (hello.card.serving && hello.card.group_id != own.group_id && own.group_id != 0) {
    listed_(AddressFromText(hello.card.address).value_or(Address()));
  }
  if (hello.to != own.node_id || own.following) return Error("another node has its address now");
  if (hello.card.group_id == 0) return Error("the caller is in no group");
  if (own.group_id == 0) TRY(membership_.Join(hello.card.group_id));
  Card joined = local_.card();
  if (joined.group_id != hello.card.group_id) return Error("it is in another group");
  return joined;
}

}  // namespace holdfast
