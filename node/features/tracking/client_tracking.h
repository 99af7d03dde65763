#pragma once

#include <memory>
#include <set>
#include <string>

#include "node/command/client_extension.h"
#include "node/engine/per_shard.h"
#include "node/features/tracking/tracker.h"

namespace holdfast {

class TrackedKeys;
class Trackers;

// Owns a client's tracker, and enters the keys that it reads. It belongs to the client.
class ClientTracking final : public ClientExtension, private ReadObserver {
 public:
  ClientTracking(Trackers& trackers, PerShard<TrackedKeys>& keys)
      : trackers_(trackers), keys_(keys) {}

  // Null while tracking is off.
  static Tracker* TrackerOf(const Client& client);

  // See Tracking::Start.
  Tracker& Start(Client& client, Tracker::Mode mode, const std::set<std::string>& prefixes);
  void End(Client& client) override;

 private:
  void Read(Work& work, const Client& client, const Key& key) override;

  Trackers& trackers_;
  PerShard<TrackedKeys>& keys_;
  // A new one each time that tracking starts, so that the keys read before are forgotten.
  std::shared_ptr<Tracker> tracker_;
};

}  // namespace holdfast
