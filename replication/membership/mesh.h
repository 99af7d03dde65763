#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "replication/log/persister.h"
#include "replication/membership/incoming_snapshot.h"
#include "replication/membership/route.h"

namespace holdfast {

// The links between this node and the other members. Any thread may call it.
class Mesh {
 public:
  struct Hooks {
    std::function<void(std::string)> deliver;  // A broadcast.
    std::function<void()> card_heard;
  };

  Mesh(Store& store, Driver& driver, Persister& persister, LocalMember& local_member, Hooks hooks);
  void AskToStop();
  void Stop();

  // The driver's hooks.
  void Observe(const LogView& view, const consensus::Core& core);
  void Send(consensus::Message message, const LogTail& tail);
  void SendSnapshot(consensus::SnapshotOrder order);

  void Broadcast(const SharedMessage& message);
  void BroadcastTo(consensus::NodeId id, const SharedMessage& message);
  void Announce();
  Route::Contact ContactOf(consensus::NodeId id) const;
  bool Reachable(consensus::NodeId id) const;
  bool receiving_snapshot() const { return incoming_snapshot_.running(); }
  // Closes the routes that nobody needs any more. Blocks.
  void Prune();

  // Each serves a link from a member until it breaks.
  Status ServeMessages(Link& link, const Hello& hello);
  Status ServeSnapshot(Link& link, const Hello& hello);

 private:
  struct Known {
    std::unique_ptr<Route> route;
    // A node outside the configuration is answered for as long as it sends messages.
    consensus::Time needed_until{};
  };

  Known* RouteTo(consensus::NodeId id, const std::string& address);
  void NoteSender(const Card& card, bool fresh, bool needs_answers);
  Status Receive(peer::Frame& frame, const Hello& hello);

  Store& store_;
  Driver& driver_;
  Persister& persister_;
  LocalMember& local_;
  const Hooks hooks_;
  IncomingSnapshot incoming_snapshot_;
  std::atomic<consensus::Duration> reachable_for_{};

  mutable std::mutex mutex_;  // After the driver's lock.
  consensus::Configuration members_;
  std::map<consensus::NodeId, Known> routes_;
  bool stopped_ = false;
};

}  // namespace holdfast
