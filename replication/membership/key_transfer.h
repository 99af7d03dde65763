#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "replication/log/repair.h"
#include "replication/membership/mesh.h"

namespace holdfast {

// Both ends of the link on which a deposed primary fetches keys from its successor. Any thread may
// call it, but only one at a time Fetch.
class KeyTransfer final : public KeySource {
 public:
  KeyTransfer(Driver& driver, Primary& primary, LocalMember& local_member, const Mesh& mesh)
      : driver_(driver), primary_(primary), local_(local_member), mesh_(mesh) {}

  bool CanAsk(consensus::NodeId member) const override;
  Result<Fetched> Fetch(const LogView& view, std::string keys) override;
  // The driver's `changed` hook. A fetch ends when its source no longer leads.
  void Observe(const LogView& view);
  // Ends every fetch, now and later.
  void AskToStop();

  // Answers one request.
  Status Serve(Link& link);

 private:
  void Cancel();

  Driver& driver_;
  Primary& primary_;
  LocalMember& local_;
  const Mesh& mesh_;

  std::atomic<consensus::NodeId> asked_ = consensus::kNobody;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;  // After the driver's lock.
  // Set while a link is open. Its owner takes it back before it closes the link.
  Link* link_ = nullptr;

  class Incoming;
};

}  // namespace holdfast
