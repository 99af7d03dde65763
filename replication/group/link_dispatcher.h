#pragma once

#include <atomic>
#include <functional>

#include "replication/followers/feeds.h"
#include "replication/group/operations.h"
#include "replication/membership/calls.h"
#include "replication/membership/key_transfer.h"
#include "replication/membership/membership_changes.h"

namespace holdfast {

// Decides who may use the peer port, and hands each link to the part that serves its purpose. Any
// thread may call it.
class LinkDispatcher {
 public:
  struct Servers {
    Mesh& mesh;
    Feeds& feeds;
    Operations& operations;
    const Calls& calls;
    const Calls& member_calls;
    KeyTransfer& keys;
    const Calls& packets;
  };

  // `listed` is Group::NoteListed.
  LinkDispatcher(const GroupOptions& options, const LocalMember& local_member,
                 MembershipChanges& membership, Servers servers,
                 std::function<void(const Address&)> listed);

  // It refuses every link until one of these. The first admits only those that need no data.
  void OpenForLog() { open_for_log_ = true; }
  void Open() { open_ = true; }
  bool is_open() const { return open_; }
  // Blocks until the link ends.
  void Serve(Link& link);

 private:
  Result<Card> Admit(const Hello& hello);

  const GroupOptions& options_;
  const LocalMember& local_;
  MembershipChanges& membership_;
  const Servers servers_;
  const std::function<void(const Address&)> listed_;
  std::atomic<bool> open_for_log_ = false;
  std::atomic<bool> open_ = false;
};

}  // namespace holdfast
