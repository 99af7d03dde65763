#include "replication/calls.h"

#include <vector>

#include "replication/address.h"
#include "replication/transport/wire.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr size_t kFrameBytes = size_t{4} << 20;
// Above the longest message that a client can publish, with its channel.
constexpr size_t kMaxBytes = size_t{1100} << 20;
// The caller gives a link up well before the other side does, so no request meets a closing link.
constexpr auto kKeptFor = 20s;
constexpr auto kServedFor = 40s;

Status SendWhole(Link& link, std::string_view bytes, Link::Duration timeout) {
  do {
    peer::Frame frame;
    frame.set_call(std::string(bytes.substr(0, kFrameBytes)));
    bytes.remove_prefix(frame.call().size());
    frame.set_more(!bytes.empty());
    TRY(link.Send(frame, timeout));
  } while (!bytes.empty());
  return Ok();
}

Result<std::string> ReceiveWhole(Link& link, Link::Duration timeout) {
  peer::Frame frame;
  TRY(link.Receive(frame, timeout));
  std::string bytes = std::move(*frame.mutable_call());
  while (frame.more()) {
    TRY(link.Receive(frame, timeout));
    if (bytes.size() > kMaxBytes) return Error("the message is too long");
    bytes += frame.call();
  }
  return bytes;
}

}  // namespace

CallOutcome Calls::Call(const Address& node, std::string_view request, Link::Duration timeout) {
  const std::string address = AddressText(node);
  std::unique_ptr<Link> link = TakeIdle(address);
  // A kept link has broken if the other node has restarted since.
  if (link == nullptr || !SendWhole(*link, request, timeout).ok()) {
    Result<Greeted> greeted = presence_.DialMember(address, Purpose::kCall);
    if (!greeted.ok()) return {std::move(greeted).status(), false};
    link = std::move(greeted->link);
    if (Status sent = SendWhole(*link, request, timeout); !sent.ok())
      return {std::move(sent), true};
  }
  Result<std::string> answer = ReceiveWhole(*link, timeout);
  if (answer.ok()) Keep(address, std::move(link));
  return {std::move(answer), true};
}

Status Calls::Serve(Link& link) const {
  while (true) {
    TRY(const std::string request, ReceiveWhole(link, kServedFor));
    TRY(SendWhole(link, options_.answer_call(request), kServedFor));
  }
}

std::unique_ptr<Link> Calls::TakeIdle(const std::string& address) {
  std::vector<decltype(idle_)::node_type> outdated;  // Closed once the lock is free.
  const std::lock_guard lock(mutex_);
  const Link::Duration oldest = BootTime() - kKeptFor;
  for (auto at = idle_.begin(); at != idle_.end();) {
    const auto here = at++;
    if (here->second.since < oldest) outdated.push_back(idle_.extract(here));
  }
  const auto [first, end] = idle_.equal_range(address);
  return first == end ? nullptr : std::move(idle_.extract(std::prev(end)).mapped().link);
}

void Calls::Keep(const std::string& address, std::unique_ptr<Link> link) {
  const std::lock_guard lock(mutex_);
  idle_.emplace(address, Idle{std::move(link), BootTime()});
}

}  // namespace holdfast
