#include "node/features/cluster/moves/shard_host.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/clock.h"
#include "cluster/move/core.h"
#include "node/engine/engine.h"
#include "node/engine/shard.h"
#include "node/engine/work.h"
#include "node/features/cluster/moves/move_sender.h"
#include "node/features/cluster/moves/shared_functions.h"
#include "node/features/cluster/moves/slot_fence.h"
#include "node/features/cluster/record/cluster_state.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kSliceNs = 250'000;
// A key's place in a table, which is between half and seven eighths full.
constexpr uint64_t kTableBytesPerKey = 12;

Key RecordKey() { return {kSystemDb, "{cluster}:moves"}; }

Status Deposed() { return Error("the primary changed"); }

uint64_t MemoryOf(const SlotCount& count) { return count.bytes + count.keys * kTableBytesPerKey; }

SlotCount CountOnAllShards(Work& work, const SlotSet& slots) {
  const std::vector<SlotSet> shares = ByShard(work.engine(), slots);
  SlotCount count;
  for (const int shard : work.held()) {
    count += CountIn(work.engine().shard(shard).keyspace(), shares[shard]);
  }
  return count;
}

}  // namespace

Result<moves::Record> StoredMoves(Work& work) {
  const Key key = RecordKey();
  const Entry* entry = work.KeyspaceOf(key).FindStored(key);
  if (entry == nullptr) return moves::Record();
  return moves::DecodeRecord(entry->string());
}

ShardHost::ShardHost(Engine& engine, ClusterState& cluster, Scripting& scripting,
                     PerShard<ShardExport>& exports, SlotFence& fence, MoveSender& sender,
                     std::function<bool()> still_leads)
    : engine_(engine),
      cluster_(cluster),
      scripting_(scripting),
      exports_(exports),
      fence_(fence),
      sender_(sender),
      still_leads_(std::move(still_leads)) {}

ShardHost::~ShardHost() { EndExport(); }

bool ShardHost::Run(Job::Kind kind, const std::function<void(Work&)>& job) {
  while (!ended()) {
    std::atomic<bool> paused = false;
    std::atomic<bool> deposed = false;
    std::atomic<uint64_t> term = 0;
    std::atomic<uint64_t> epoch = 0;
    engine_.RunAndWait(kind, engine_.all_shards(), [&](Work& work) {
      const Ticket& ticket = work.ticket();
      if (!ticket.primary() || !ticket.logging || !still_leads_()) {
        deposed = true;
      } else if (ticket.paused) {
        paused = true;
      } else {
        term = ticket.term;
        epoch = ticket.epoch;
        job(work);
        work.ServeBlocked();
      }
    });
    ended_ = ended_ || deposed;
    if (!paused && !deposed) {
      hold_ = {.term = term, .committed = epoch};
      return true;
    }
    // A handover that fails leaves this node in charge.
    std::this_thread::sleep_for(1ms);
  }
  return false;
}

bool ShardHost::WithAllShards(const std::function<void(Work&)>& job) {
  return Run(Job::Kind::kBorrow, job);
}

Status ShardHost::OnEachShard(const std::function<Status(Work&, int shard)>& job) {
  std::vector<Status> outcomes(engine_.shard_count());
  const bool ran = Run(Job::Kind::kScatter, [&](Work& work) {
    const int shard = *work.held().begin();
    outcomes[shard] = job(work, shard);
  });
  if (!ran) return Deposed();
  for (const Status& outcome : outcomes) TRY(outcome);
  return Ok();
}

void ShardHost::Send(GroupId to, moves::Message message) {
  // After a write that was skipped, the core believes what the log does not hold.
  if (!ended()) sender_.Send(to, message);
}

void ShardHost::Write(Work& work, const moves::Record& record) {
  const Key key = RecordKey();
  Keyspace& keyspace = work.KeyspaceOf(key);
  keyspace.SetString(key, keyspace.Find(key), Encode(record), kNever);
  // This fails only while writes are refused, when no move begins. The next record makes up for it.
  (void)cluster_.SetMoving(work, record.moving());
  fence_.Show(work, record);
  std::erase_if(imports_, [&](const auto& open) { return !record.in.contains(open.first); });
}

void ShardHost::Store(const moves::Record& record) {
  WithAllShards([&](Work& work) { Write(work, record); });
}

SlotSet ShardHost::Owned() {
  SlotSet owned;
  WithAllShards([&](Work& work) { owned = cluster_.record(work).owned; });
  return owned;
}

GroupId ShardHost::Self() { return cluster_.view()->self; }

moves::Host::Claim ShardHost::ClaimTo(uint16_t slot) {
  const std::shared_ptr<const SlotMap> map = cluster_.map();
  const holdfast::Claim* claim = map->ClaimOn(slot);
  return claim == nullptr ? Claim() : Claim{claim->owner, claim->epoch};
}

bool ShardHost::IsMember(GroupId group) {
  const std::shared_ptr<const SlotMap> map = cluster_.map();
  return std::ranges::count(map->Members(), group, &GroupInfo::id) != 0;
}

moves::Host::Extent ShardHost::Measure(const SlotSet& slots) {
  Extent extent;
  WithAllShards([&](Work& work) {
    const SlotCount count = CountOnAllShards(work, slots);
    const SlotMap& map = cluster_.record(work).map;
    extent = {.keys = count.keys,
              .memory = MemoryOf(count),
              .epoch = std::max(map.NextEpoch(), cluster_.map()->NextEpoch()),
              .source_epoch = map.ClaimOn(*slots.begin())->epoch,
              .functions = ExportFunctions(work)};
  });
  return extent;
}

void ShardHost::BeginExport(const SlotSet& slots) {
  exporting_ = slots;
  const std::vector<SlotSet> shares = ByShard(engine_, slots);
  (void)OnEachShard([&](Work&, int shard) {
    exports_[shard].Begin(shares[shard], moves::Limits().backlog_bytes);
    return Ok();
  });
}

Result<moves::Host::Portion> ShardHost::ReadExport(size_t copy_bytes) {
  std::vector<Portion> parts(engine_.shard_count());
  const size_t share = (copy_bytes + parts.size() - 1) / parts.size();
  TRY(OnEachShard([&](Work&, int shard) -> Status {
    SlotExport& stream = exports_[shard].stream();
    const uint64_t enough = stream.bytes_copied() + share;
    const int64_t deadline = MonotonicNs() + kSliceNs;
    while (!stream.copied() && stream.bytes_copied() < enough && MonotonicNs() < deadline) {
      stream.Step();
    }
    TRY(std::string bytes, stream.Take());
    parts[shard] = {std::move(bytes), stream.keys_copied(), stream.bytes_copied(), stream.copied()};
    return Ok();
  }));
  Portion whole{.bytes = {}, .copied = true};
  for (const Portion& part : parts) {
    whole.bytes += part.bytes;
    whole.keys_copied += part.keys_copied;
    whole.bytes_copied += part.bytes_copied;
    whole.copied = whole.copied && part.copied;
  }
  return whole;
}

void ShardHost::Freeze() {
  WithAllShards([&](Work& work) { fence_.Freeze(work, exporting_); });
}

void ShardHost::DropExports(Work& work) {
  for (const int shard : work.held()) exports_[shard].End();
  exporting_ = {};
}

void ShardHost::EndExport() {
  if (exporting_.empty()) return;
  // Whatever the node's role has become.
  engine_.RunAndWait(Job::Kind::kBorrow, engine_.all_shards(), [this](Work& work) {
    DropExports(work);
    fence_.Freeze(work, {});
    if (!work.ticket().paused && !work.ticket().loading) work.ServeBlocked();
  });
}

void ShardHost::GiveUp(const moves::Record& record) {
  WithAllShards([&](Work& work) {
    ended_ = !cluster_.GiveUp(work, record.out.slots, record.out.target, record.out.epoch).ok();
    if (ended_) return;
    Write(work, record);
    DropExports(work);
  });
}

Status ShardHost::CheckRoom(Work& work, uint64_t bytes) const {
  if (const Status writable = work.MayWrite(); !writable.ok()) {
    return Error(fmt::format("the target refuses writes: {}", writable.message()));
  }
  const Settings& settings = work.settings();
  const uint64_t limit =
      settings.maxmemory != 0 ? settings.maxmemory : settings.resources.memory_bytes;
  const uint64_t used = engine_.memory().used();
  if (used + bytes <= limit) return Ok();
  return Error(fmt::format(
      "the target lacks the memory: it needs {} bytes more, and uses {} of its {} of {}", bytes,
      used, settings.maxmemory != 0 ? "maxmemory" : "machine's memory", limit));
}

uint64_t ShardHost::MemoryPromised(Work& work) const {
  uint64_t bytes = 0;
  for (const auto& [source, open] : imports_) {
    const uint64_t arrived = MemoryOf(CountOnAllShards(work, open.stream.slots()));
    bytes += open.memory - std::min(open.memory, arrived);
  }
  return bytes;
}

Status ShardHost::BeginImport(const moves::Record& record, GroupId source,
                              const moves::Message& offer) {
  Status status = Deposed();
  WithAllShards([&](Work& work) {
    status = CheckRoom(work, offer.size + MemoryPromised(work));
    if (status.ok()) status = ImportFunctions(work, scripting_, offer.bytes);
    if (!status.ok()) return;
    OpenImport open{ImportStream(offer.slots), offer.size, {}};
    for (const Keyspace* keyspace : work.Keyspaces()) {
      open.replacements.push_back(keyspace->replacements());
    }
    imports_.insert_or_assign(source, std::move(open));
    Write(work, record);
  });
  return status;
}

void ShardHost::AwaitRoomInLog() {
  while (engine_.marks().saturated() && !ended()) std::this_thread::sleep_for(1ms);
}

Status ShardHost::Import(GroupId source, std::string_view bytes) {
  OpenImport& open = imports_.at(source);
  open.stream.Append(bytes);
  for (;;) {
    TRY(const ImportStream::Slice slice, open.stream.Next(engine_));
    if (slice.empty()) return Ok();
    AwaitRoomInLog();
    std::atomic<bool> flushed = false;
    Status status = OnEachShard([&](Work& work, int shard) -> Status {
      if (engine_.shard(shard).keyspace().replacements() != open.replacements[shard]) {
        flushed = true;
        return Error("flushed");
      }
      // The target's own keys are never evicted to make room.
      TRY(CheckRoom(work, slice[shard].size()));
      return ApplyImported(work, slice[shard]);
    });
    open.intact = !flushed;
    TRY(status);
  }
}

bool ShardHost::Seal(const moves::Record& record, GroupId source) {
  const OpenImport& open = imports_.at(source);
  bool sealed = false;
  WithAllShards([&](Work& work) {
    sealed = open.stream.drained() &&
             std::ranges::equal(work.Keyspaces(), open.replacements, {}, &Keyspace::replacements);
    if (sealed) Write(work, record);
  });
  return sealed;
}

void ShardHost::TakeOver(const moves::Record& record, const moves::Incoming& import) {
  WithAllShards([&](Work& work) {
    ended_ = !cluster_.TakeOver(work, import.slots, import.epoch).ok();
    if (!ended_) Write(work, record);
  });
}

bool ShardHost::Purge(const SlotSet& slots) {
  if (purge_.empty()) {
    const std::vector<SlotSet> shares = ByShard(engine_, slots);
    for (const int shard : engine_.all_shards()) {
      purge_.emplace_back(engine_.shard(shard).keyspace(), shares[shard]);
    }
  }
  const Status status = OnEachShard([&](Work& work, int shard) -> Status {
    if (work.ticket().refusing || engine_.marks().saturated()) return Error("the log needs a rest");
    Keyspace& keyspace = engine_.shard(shard).keyspace();
    const int64_t deadline = MonotonicNs() + kSliceNs;
    while (!purge_[shard].done() && MonotonicNs() < deadline) {
      purge_[shard].Step([&](const Key& key, Entry& entry) {
        if (keyspace.IsHidden(key)) keyspace.Delete(key, entry);
      });
    }
    return Ok();
  });
  if (!status.ok()) std::this_thread::sleep_for(5ms);
  if (!status.ok() || !std::ranges::all_of(purge_, &SlotScan::done)) return false;
  purge_.clear();
  return true;
}

}  // namespace holdfast
