#include "node/pubsub/tracking.h"

#include <optional>

#include "node/client/client.h"
#include "node/client/client_registry.h"
#include "node/node.h"
#include "node/shard/shard_worker.h"

namespace holdfast {
namespace {

using MaybeKey = std::optional<std::string>;

void WriteInvalidation(const MaybeKey& key, const Client& client, Reply& reply, bool redirected) {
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
  if (!key) return reply.Null();
  reply.Array(1);
  reply.Bulk(*key);
}

// It goes by way of the owner even when redirected, so that it cannot overtake the read's reply.
void Route(const MaybeKey& key, Client& owner, Reply& reply) {
  if (owner.tracker == nullptr) return;
  Tracker& tracker = *owner.tracker;
  if (tracker.redirect == 0) return WriteInvalidation(key, owner, reply, false);
  if (const std::shared_ptr<Client> target = owner.worker.node().clients().Find(tracker.redirect)) {
    target->Send({.write = [key](Client& to, Reply& out) { WriteInvalidation(key, to, out, true); },
                  .bytes = key ? key->size() : 0});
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
void Tracker::Invalidate(const std::string_view* key, const Client* writer) const {
  const std::shared_ptr<Client> client = owner.lock();
  if (client == nullptr || (skips_own_writes && client.get() == writer)) return;
  client->Send({.write = [name = key != nullptr ? MaybeKey(*key) : std::nullopt](
                             Client& to, Reply& reply) { Route(name, to, reply); },
                .bytes = key != nullptr ? key->size() : 0});
}

void TrackedKeys::Add(std::string_view key, const std::shared_ptr<Tracker>& tracker, size_t limit) {
  auto found = readers_.find(key);
  if (found == readers_.end()) {
    // Two at a time, so that a lowered limit is reached.
    for (int i = 0; i < 2 && limit != 0 && readers_.size() >= limit; ++i) {
      Changed(readers_.begin()->first, nullptr);
    }
    found = readers_.emplace(key, Readers()).first;
  }
  Readers& readers = found->second;
  readers.trackers.insert(tracker);
  if (readers.trackers.size() >= readers.sweep_at) {
    std::erase_if(readers.trackers, [](const auto& reader) { return reader.expired(); });
    readers.sweep_at = 2 * readers.trackers.size() + 2;
  }
}

void TrackedKeys::Changed(std::string_view key, const Client* writer) {
  const auto found = readers_.find(key);
  if (found == readers_.end()) return;
  for (const std::weak_ptr<Tracker>& reader : found->second.trackers) {
    if (const std::shared_ptr<Tracker> tracker = reader.lock()) tracker->Invalidate(&key, writer);
  }
  readers_.erase(found);
}

void Trackers::Start(Client& client, Tracker::Mode mode, const std::set<std::string>& prefixes) {
  const std::lock_guard lock(mutex_);
  if (client.tracker == nullptr) {
    client.tracker = std::make_shared<Tracker>();
    client.tracker->owner = client.weak_from_this();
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

void Trackers::Broadcast(std::string_view key, const Client* writer) const {
  const std::shared_lock lock(mutex_);
  for (const Tracker* tracker : broadcasts_) {
    for (const std::string& prefix : tracker->prefixes) {
      if (!key.starts_with(prefix)) continue;
      tracker->Invalidate(&key, writer);
      break;
    }
  }
}

void Trackers::InvalidateAll() const {
  const std::shared_lock lock(mutex_);
  for (const Tracker* tracker : all_) tracker->Invalidate(nullptr, nullptr);
}

size_t Trackers::size() const {
  const std::shared_lock lock(mutex_);
  return all_.size();
}

}  // namespace holdfast
