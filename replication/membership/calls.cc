#include "replication/membership/calls.h"

#include <vector>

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
// Members call each other in rare bursts.
constexpr auto kKeptInGroupFor = 2s;

}  // namespace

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

CallOutcome Calls::Call(const Address& node, std::string_view request, Link::Duration timeout) {
  const std::string address = AddressText(node);
  CallOutcome first{std::string(), false};
  uint64_t asked = 0;
  if (std::optional<Line> kept = TakeIdle(address)) {
    asked = kept->process;
    const Link::Duration deadline = BootTime() + timeout;
    first = {Exchange(address, *std::move(kept), request, timeout), true};
    if (first.answer.ok() || BootTime() >= deadline) return first;
  }
  // A kept link is found broken only by using it. A process that has started since has not had the
  // request, so it is safe to ask.
  Result<Line> line = Dial(address, timeout);
  if (!line.ok()) return {std::move(line).status(), first.may_have_arrived};
  if (line->process == asked) return first;
  return {Exchange(address, *std::move(line), request, timeout), true};
}

Result<Calls::Line> Calls::Dial(const std::string& address, Link::Duration timeout) {
  TRY(Greeted greeted, local_.DialMember(address, purpose_));
  peer::Frame opening;
  TRY(greeted.link->Receive(opening, timeout));
  return Line{std::move(greeted.link), opening.term()};
}

Result<std::string> Calls::Exchange(const std::string& address, Line line, std::string_view request,
                                    Link::Duration timeout) {
  TRY(SendWhole(*line.link, request, timeout));
  TRY(std::string answer, ReceiveWhole(*line.link, timeout));
  line.idle_since = BootTime();
  const std::lock_guard lock(mutex_);
  idle_.emplace(address, std::move(line));
  return answer;
}

Status Calls::Serve(Link& link) const {
  peer::Frame opening;
  opening.set_term(process_);
  TRY(link.Send(opening, kServedFor));
  while (true) {
    TRY(const std::string request, ReceiveWhole(link, kServedFor));
    TRY(SendWhole(link, answer_(request), kServedFor));
  }
}

void Calls::CloseOutdated() {
  std::vector<decltype(idle_)::node_type> outdated;  // Closed once the lock is free.
  const std::lock_guard lock(mutex_);
  const Link::Duration oldest =
      BootTime() - (purpose_ == Purpose::kCall ? kKeptFor : kKeptInGroupFor);
  for (auto at = idle_.begin(); at != idle_.end();) {
    const auto here = at++;
    if (here->second.idle_since < oldest) outdated.push_back(idle_.extract(here));
  }
}

std::optional<Calls::Line> Calls::TakeIdle(const std::string& address) {
  CloseOutdated();
  const std::lock_guard lock(mutex_);
  const auto [first, end] = idle_.equal_range(address);
  if (first == end) return std::nullopt;
  return std::move(idle_.extract(std::prev(end)).mapped());
}

}  // namespace holdfast
