#include "tools/cli/transfer/target.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <thread>
#include <utility>

#include "base/reply_error.h"
#include "base/text/number.h"

namespace holdfast::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A batch has every shard of its group to itself, so it is kept to milliseconds of work.
constexpr size_t kBatchBytes = 256 << 10;

std::string RandomName() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

std::set<std::string> GroupsOf(const Ownership& ownership) {
  std::set<std::string> groups;
  for (const SlotOwner& owner : ownership.owners) groups.insert(owner.group_id);
  return groups;
}

Status AddFacts(const Remote& primary, TargetFacts& facts) {
  const std::vector<std::string> get{
      "CONFIG", "GET", "databases", "proto-max-bulk-len", "maxmemory", "lua-memory-limit"};
  const Result<Value> settings = primary.Call(get);
  if (!settings.ok() && !settings.status().Is(ErrorCode::kRefused)) return settings.status();
  // Where `rename-command` hides CONFIG, the first pass is lenient and the target judges.
  const auto setting = [&](std::string_view name, int64_t unknown) {
    return settings.ok() ? ParseInteger(settings->Field(name).text).value_or(0) : unknown;
  };
  facts.databases = static_cast<int>(setting("databases", 4096));
  facts.max_element = setting("proto-max-bulk-len", 512 << 20);
  facts.max_memory = setting("maxmemory", 0);
  facts.max_lua_memory = setting("lua-memory-limit", 1 << 30);

  const std::vector<std::string> info{"INFO", "stats", "keyspace"};
  TRY(const Value keyspace, primary.Call(info));
  facts.evicted_keys += ParseInteger(InfoField(keyspace.text, "evicted_keys")).value_or(0);
  constexpr std::string_view kCount = ":keys=";
  for (size_t at = 0; (at = keyspace.text.find(kCount, at)) != std::string::npos;) {
    at += kCount.size();
    facts.keys += std::stoull(keyspace.text.substr(at, 20));
  }

  const std::vector<std::string> list{"FUNCTION", "LIST", "WITHCODE"};
  TRY(const Value libraries, primary.Call(list));
  for (const Value& library : libraries.elements) {
    facts.libraries[library.Field("library_name").text] = library.Field("library_code").text;
  }
  return Ok();
}

}  // namespace

Result<TargetFacts> AskFacts(const Ownership& ownership) {
  TargetFacts facts;
  for (const SlotOwner& owner : ownership.owners) {
    TRY(const Remote primary, PrimaryOf(owner));
    TRY(AddFacts(primary, facts));
  }
  if (ownership.clustered) facts.databases = 1;
  return facts;
}

Target::Target(Ownership ownership, OnFailure on_failure)
    : name_(RandomName()),
      clustered_(ownership.clustered),
      on_failure_(std::move(on_failure)),
      first_groups_(GroupsOf(ownership)),
      route_of_slot_(kSlotCount) {
  Adopt(std::move(ownership));
}

void Target::Adopt(Ownership ownership) {
  for (SlotOwner& owner : ownership.owners) {
    auto route = std::ranges::find_if(
        routes_, [&](Route& known) { return known.lane.owner().group_id == owner.group_id; });
    if (route == routes_.end()) route = routes_.insert(route, {Lane(owner, name_)});
    for (const uint16_t slot : owner.slots) route_of_slot_[slot] = &*route;
    route->lane.owner() = std::move(owner);
  }
}

void Target::Add(uint16_t slot, ImportOperation::Kind kind, int db, Args words) {
  ImportBatch& batch = route_of_slot_[slot]->next;
  batch.places.push_back({batch.bytes.size(), slot});
  PutImportOperation(batch.bytes, kind, db, words);
}

// In a cluster it runs by itself, so that no operation that is sent elsewhere can pass it.
Status Target::AddEverywhere(int db, Args words) {
  if (clustered_) TRY(Drain());
  for (Route& route : routes_) {
    route.next.places.push_back({route.next.bytes.size()});
    PutImportOperation(route.next.bytes, ImportOperation::Kind::kRun, db, words);
  }
  return clustered_ ? Drain() : Ok();
}

Status Target::Pump(size_t floor_bytes) {
  const Clock::time_point now = Clock::now();
  for (Route& route : routes_) {
    const bool full = route.next.bytes.size() >= std::max(kBatchBytes, floor_bytes);
    if (full) {
      TRY(Send(route));
    } else if (route.lane.NeedsRenewal(now)) {
      TRY(Settle(route));
      route.lane.Send({}, mirroring_);
    }
  }
  return Ok();
}

Status Target::Drain() {
  const auto waiting = [](const Route& route) { return !route.next.places.empty(); };
  do {
    for (Route& route : routes_) {
      if (waiting(route)) TRY(Send(route));
    }
    for (Route& route : routes_) TRY(Settle(route));
    if (misrouted_ != nullptr) TRY(Reroute());
  } while (std::ranges::any_of(routes_, waiting));
  return Ok();
}

Status Target::Announce() {
  for (Route& route : routes_) TRY(Send(route));
  return Drain();
}

Status Target::CheckGroups() const {
  if (!clustered_) return Ok();
  const Clock::time_point deadline = Clock::now() + kImportPatience;
  while (true) {
    Status failure;
    for (const Route& route : routes_) {
      const Result<Remote> primary = PrimaryOf(route.lane.owner());
      const Result<Ownership> now = primary.ok() ? AskOwnership(*primary) : primary.status();
      if (!now.ok()) {
        failure = now.status();
      } else if (GroupsOf(*now) != first_groups_) {
        return Error("a group has joined or left the target's cluster, so keys may be wrong");
      }
    }
    if (failure.ok() || Clock::now() > deadline) return failure;
    std::this_thread::sleep_for(50ms);
  }
}

void Target::Abandon() {
  if (!mirroring_) return;
  for (Route& route : routes_) route.lane.Release();
}

Status Target::Send(Route& route) {
  TRY(Settle(route));
  if (misrouted_ != nullptr) TRY(Reroute());
  route.lane.Send(std::exchange(route.next, {}), mirroring_);
  return Ok();
}

Status Target::Settle(Route& route) {
  if (!route.lane.busy()) return Ok();
  TRY(const ImportOutcome outcome, route.lane.Await());
  const ImportBatch& sent = route.lane.sent();
  changes_ += outcome.ran - outcome.expiries;
  for (const ImportOutcome::Failure& failure : outcome.failures) {
    ImportOperation operation;
    FieldReader in(sent.Operation(failure.position));
    INVARIANT(ReadImportOperation(in, operation));
    TRY(on_failure_(operation, ReplyError(failure.error)));
  }
  if (outcome.ran != 0) stuck_since_.reset();
  if (outcome.ran == sent.places.size()) return Ok();

  if (!stuck_since_) stuck_since_ = Clock::now();
  const Status obstacle = ReplyError(outcome.obstacle);
  if (!IsPassing(obstacle) || Clock::now() - *stuck_since_ > kImportPatience) {
    return obstacle.Within("the target takes no more");
  }
  ImportBatch rest;
  rest.Append(sent, outcome.ran);
  rest.Append(route.next, 0);
  route.next = std::move(rest);
  misrouted_ = &route;
  return Ok();
}

// All that waits for one slot is in one batch, so sorting each batch anew keeps its order.
Status Target::Reroute() {
  for (Route& route : routes_) TRY(Settle(route));
  std::this_thread::sleep_for(10ms);
  // Without a new ownership the operations are turned away again, until patience runs out.
  const Result<Remote> informed = PrimaryOf(std::exchange(misrouted_, nullptr)->lane.owner());
  Result<Ownership> ownership = informed.ok() ? AskOwnership(*informed) : informed.status();
  if (!ownership.ok()) return Ok();
  Adopt(*std::move(ownership));

  ImportBatch waiting;
  for (Route& route : routes_) waiting.Append(std::exchange(route.next, {}), 0);
  for (size_t position = 0; position < waiting.places.size(); ++position) {
    const uint16_t slot = waiting.places[position].slot;
    ImportBatch& batch = route_of_slot_[slot]->next;
    batch.places.push_back({batch.bytes.size(), slot});
    batch.bytes += waiting.Operation(position);
  }
  return Ok();
}

}  // namespace holdfast::cli
