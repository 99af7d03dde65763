#include "node/features/tracking/tracking.h"

#include "node/command/client.h"
#include "node/command/client_registry.h"
#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

namespace holdfast {
namespace {

using Keys = std::vector<std::string>;

void WriteInvalidation(const Keys& keys, const Client& client, Reply& reply, bool redirected) {
  if (client.resp3) {
    reply.Push(2);
    reply.Bulk("invalidate");
  } else if (redirected && client.subscriptions.any()) {
    reply.Push(3);
    reply.Bulk("message");
    reply.Bulk("__redis__:invalidate");
  } else {
    return;
  }
  if (keys.empty()) return reply.Null();
  reply.Array(keys.size());
  for (const std::string& key : keys) reply.Bulk(key);
}

// It goes by way of the owner even when redirected, so that it cannot overtake the read's reply.
void Route(const Keys& keys, size_t bytes, Client& owner, Reply& reply) {
  if (owner.tracker == nullptr) return;
  Tracker& tracker = *owner.tracker;
  if (tracker.redirect == 0) return WriteInvalidation(keys, owner, reply, false);
  if (const std::shared_ptr<Client> target = owner.worker.node().clients().Find(tracker.redirect)) {
    target->Send(
        {.write = [keys](Client& to, Reply& out) { WriteInvalidation(keys, to, out, true); },
         .bytes = bytes});
    return;
  }
  tracker.redirect_broken = true;
  if (!owner.resp3) return;
  reply.Push(2);
  reply.Bulk("tracking-redir-broken");
  reply.Integer(static_cast<int64_t>(tracker.redirect));
}

}  // namespace

// It does not wait for the commit: a client that drops a value early only reads it again.
void Tracker::Invalidate(Keys keys) const {
  const std::shared_ptr<Client> client = owner.lock();
  if (client == nullptr) return;
  size_t bytes = 0;
  for (const std::string& key : keys) bytes += key.size();
  client->Send({.write = [keys = std::move(keys), bytes](
                             Client& to, Reply& reply) { Route(keys, bytes, to, reply); },
                .bytes = bytes});
}

void TrackedKeys::Add(const Work& work, std::string_view key,
                      const std::shared_ptr<Tracker>& tracker) {
  auto found = readers_.find(key);
  if (found == readers_.end()) {
    MakeRoom(work, 1);
    found = readers_.emplace(key, Readers()).first;
    ++trackers_.key_count_;
  }
  Readers& readers = found->second;
  const size_t other_items = item_count_ - readers.trackers.size();
  readers.trackers.insert(tracker);
  if (readers.trackers.size() >= readers.sweep_at) {
    std::erase_if(readers.trackers, [](const auto& reader) { return reader.expired(); });
    readers.sweep_at = 2 * readers.trackers.size() + 2;
  }
  item_count_ = other_items + readers.trackers.size();
}

bool TrackedKeys::Trim(const Work& work) {
  constexpr int kKeysPerStep = 32;
  int evicted = 0;
  while (evicted < kKeysPerStep && MakeRoom(work, 0)) ++evicted;
  return evicted == kKeysPerStep;
}

// Invalidates one key, if that is needed and this shard's to do.
bool TrackedKeys::MakeRoom(const Work& work, size_t for_keys) {
  constexpr size_t kMaxBucketsPerKey = 64;
  const auto limit = static_cast<size_t>(work.settings().tracking_table_max_keys);
  const size_t share = limit / work.engine().shard_count();
  if (limit == 0 || readers_.empty() || readers_.size() + for_keys <= share) return false;
  size_t count = trackers_.key_count_;
  do {
    if (count + for_keys <= limit) return false;
  } while (!trackers_.key_count_.compare_exchange_weak(count, count - 1));

  // Bucket by bucket, because the table's first key is as a rule its newest, and keys that nobody
  // reads any more would stay for ever.
  if (readers_.bucket_count() > kMaxBucketsPerKey * readers_.size()) readers_.rehash(0);
  do {
    next_bucket_ = (next_bucket_ + 1) % readers_.bucket_count();
  } while (readers_.bucket_size(next_bucket_) == 0);
  Invalidate(readers_.find(readers_.begin(next_bucket_)->first), nullptr);
  return true;
}

void TrackedKeys::Changed(std::string_view key, const Client* writer) {
  const auto found = readers_.find(key);
  if (found == readers_.end()) return;
  --trackers_.key_count_;
  Invalidate(found, writer);
}

void TrackedKeys::Invalidate(Table::iterator key, const Client* writer) {
  for (const std::weak_ptr<Tracker>& reader : key->second.trackers) {
    std::shared_ptr<Tracker> tracker = reader.lock();
    if (tracker == nullptr) continue;
    if (writer == nullptr || writer->id != tracker->owner_id) {
      tracker->Invalidate({key->first});
    } else if (!tracker->skips_own_writes) {
      own_writes_.emplace_back(std::move(tracker), key->first);
      any_waiting_ = true;
    }
  }
  item_count_ = item_count_ - key->second.trackers.size();
  readers_.erase(key);
}

void TrackedKeys::Broadcast(std::string_view key, const Client* writer) {
  const uint64_t writer_id = writer != nullptr ? writer->id : 0;
  uint64_t& sole_writer = broadcasts_.emplace(key, writer_id).first->second;
  if (sole_writer != writer_id) sole_writer = 0;
  any_waiting_ = true;
}

void TrackedKeys::Clear() {
  trackers_.key_count_ -= readers_.size();
  item_count_ = 0;
  readers_.clear();
}

void TrackedKeys::SendWaiting() {
  any_waiting_ = false;
  for (auto& [tracker, key] : std::exchange(own_writes_, {})) tracker->Invalidate({std::move(key)});
  if (!broadcasts_.empty()) trackers_.Broadcast(std::exchange(broadcasts_, {}));
}

void Trackers::Start(Client& client, Tracker::Mode mode, const std::set<std::string>& prefixes) {
  const std::lock_guard lock(mutex_);
  if (client.tracker == nullptr) {
    client.tracker = std::make_shared<Tracker>();
    client.tracker->owner = client.weak_from_this();
    client.tracker->owner_id = client.id;
    all_.insert(client.tracker.get());
  }
  client.tracker->mode = mode;
  client.tracker->prefixes.insert(prefixes.begin(), prefixes.end());
  if (mode == Tracker::Mode::kBroadcast) broadcasts_.insert(client.tracker.get());
  has_broadcasts_ = !broadcasts_.empty();
}

void Trackers::Stop(Client& client) {
  if (client.tracker == nullptr) return;
  const std::lock_guard lock(mutex_);
  all_.erase(client.tracker.get());
  broadcasts_.erase(client.tracker.get());
  has_broadcasts_ = !broadcasts_.empty();
  client.tracker = nullptr;
  client.caching = Client::Caching::kUnsaid;
  client.report.redirect = -1;
}

void Trackers::Broadcast(const ChangedKeys& changed) const {
  const std::shared_lock lock(mutex_);
  for (const Tracker* tracker : broadcasts_) {
    for (const std::string& prefix : tracker->prefixes) {
      Keys keys;
      for (auto next = changed.lower_bound(prefix);
           next != changed.end() && next->first.starts_with(prefix); ++next) {
        const auto& [key, writer_id] = *next;
        if (!tracker->skips_own_writes || writer_id != tracker->owner_id) keys.push_back(key);
      }
      if (!keys.empty()) tracker->Invalidate(std::move(keys));
    }
  }
}

void Trackers::InvalidateAll() const {
  const std::shared_lock lock(mutex_);
  for (const Tracker* tracker : all_) tracker->Invalidate({});
}

size_t Trackers::CountPrefixes() const {
  const std::shared_lock lock(mutex_);
  std::unordered_set<std::string_view> prefixes;
  for (const Tracker* tracker : broadcasts_) {
    prefixes.insert(tracker->prefixes.begin(), tracker->prefixes.end());
  }
  return prefixes.size();
}

}  // namespace holdfast
