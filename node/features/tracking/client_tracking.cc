#include "node/features/tracking/client_tracking.h"

#include "node/command/client.h"
#include "node/features/tracking/tracked_keys.h"
#include "node/features/tracking/trackers.h"

namespace holdfast {
namespace {

bool TracksRead(Tracker::Mode mode, Client::Caching caching) {
  switch (mode) {
    case Tracker::Mode::kEveryRead:
      return true;
    case Tracker::Mode::kOptIn:
      return caching == Client::Caching::kYes;
    case Tracker::Mode::kOptOut:
      return caching != Client::Caching::kNo;
    case Tracker::Mode::kBroadcast:
      break;
  }
  return false;
}

}  // namespace

Tracker* ClientTracking::TrackerOf(const Client& client) {
  const auto* tracking = client.extensions.Find<ClientTracking>();
  return tracking != nullptr ? tracking->tracker_.get() : nullptr;
}

Tracker& ClientTracking::Start(Client& client, Tracker::Mode mode,
                               const std::set<std::string>& prefixes) {
  if (tracker_ == nullptr) {
    tracker_ = std::make_shared<Tracker>();
    tracker_->owner = client.weak_from_this();
    tracker_->owner_id = client.id;
  }
  trackers_.Add(*tracker_, mode, prefixes);
  client.read_observer = this;
  return *tracker_;
}

void ClientTracking::End(Client& client) {
  if (tracker_ == nullptr) return;
  trackers_.Remove(*tracker_);
  tracker_ = nullptr;
  client.read_observer = nullptr;
  client.caching = Client::Caching::kUnsaid;
  client.report.redirect = -1;
}

void ClientTracking::Read(Work& work, const Client& client, const Key& key) {
  if (TracksRead(tracker_->mode, client.caching)) keys_.Of(work, key).Add(work, key.name, tracker_);
}

}  // namespace holdfast
