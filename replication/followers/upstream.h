#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "replication/log/persister.h"
#include "replication/membership/local_member.h"
#include "replication/messages/inbox.h"

namespace holdfast {

// The thread of a read replica that copies its source's log. When the source is lost, it turns to
// the members of the group that the log names. Any thread may call it.
class Upstream {
 public:
  struct State {
    std::optional<Address> source;
    std::optional<Address> primary;
    bool link_up = false;
    bool full_sync = false;
    consensus::Time heard_at{};
  };

  Upstream(Store& store, Driver& driver, Persister& persister, LocalMember& local_member,
           PacketInbox& inbox, std::optional<Address> source,
           std::function<void(std::string)> deliver);
  // Once the store can be written.
  void Start();
  void AskToStop() { worker_.AskToStop(); }
  void Stop() { worker_.Stop(); }

  // Returns once nothing from an earlier source can arrive any more.
  void SetSource(std::optional<Address> source);
  State state() const;

 private:
  void Round();
  std::vector<Address> Candidates(const Address& source) const;
  Status Session(const Address& source, const Address& node, bool has_alternatives);
  Result<bool> NeedsFullSync(const Address& source, const Address& node, const Card& card) const;
  Status Copy(Link& link, const Identity& identity, bool full, bool has_alternatives);
  Status FullSync(Link& link, const peer::Frame& head, Identity identity);
  Status Append(peer::Frame& frame);

  Store& store_;
  Driver& driver_;
  Persister& persister_;
  LocalMember& local_;
  PacketInbox& inbox_;
  const std::function<void(std::string)> deliver_;

  // These three are the worker's during a round, and otherwise under mutex_.
  bool ordered_ = false;  // An operator named the source, and it has not been copied yet.
  size_t attempts_ = 0;
  std::string last_complaint_;

  mutable std::mutex mutex_;
  std::condition_variable round_ended_;
  bool in_round_ = false;
  State state_;
  std::shared_ptr<Link> link_;
  std::atomic<bool> changing_ = false;

  Worker worker_;
};

}  // namespace holdfast
