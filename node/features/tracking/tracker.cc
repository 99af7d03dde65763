#include "node/features/tracking/tracker.h"

#include "node/command/client.h"
#include "node/command/dispatcher.h"
#include "node/engine/work.h"
#include "node/features/tracking/client_tracking.h"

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
  Tracker* tracker = ClientTracking::TrackerOf(owner);
  if (tracker == nullptr) return;
  if (tracker->redirect == 0) return WriteInvalidation(keys, owner, reply, false);
  if (const std::shared_ptr<Client> target = owner.dispatcher.clients().Find(tracker->redirect)) {
    target->Send(
        {.write = [keys](Client& to, Reply& out) { WriteInvalidation(keys, to, out, true); },
         .bytes = bytes});
    return;
  }
  tracker->redirect_broken = true;
  if (!owner.resp3) return;
  reply.Push(2);
  reply.Bulk("tracking-redir-broken");
  reply.Integer(static_cast<int64_t>(tracker->redirect));
}

}  // namespace

uint64_t WriterIn(const Work& work) {
  return work.session() != nullptr ? work.session()->id : kNoWriter;
}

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

}  // namespace holdfast
