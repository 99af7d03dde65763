#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/address.h"
#include "base/result.h"
#include "base/worker.h"
#include "node/features/usage_hints/backlog.h"
#include "node/features/usage_hints/traffic.h"
#include "storage/effects/wire.h"

namespace holdfast {

class Engine;
class GroupHandle;
class UsageRestorer;
class UsageSaver;
struct GroupStatus;

// Carries hints between the members of a group, on links of their own, so that no commit waits for
// them. A replica calls its primary, gives it the hints of its own reads and takes the primary's. A
// member that has missed some copies the usage of all keys from one that has not. Any thread.
class MemberExchange {
 public:
  // The first byte of its requests, which those of no other feature have.
  static constexpr char kMark = 'U';

  MemberExchange(Engine& engine, GroupHandle& group, const UsageRestorer& restorer,
                 UsageSaver& saver, HintTraffic& traffic);

  void Start();
  // The role, the members, the policy or the restorer's state may be new.
  void Notify() { worker_.Notify(); }
  void NotePolicyChanged();
  // Before the group stops, and after.
  void AskToStop() { worker_.AskToStop(); }
  void Stop() { worker_.Stop(); }

  HintBacklog& backlog() { return backlog_; }
  // Whether this node has missed no hints since it last had the usage of all keys.
  bool complete() const;
  // For GroupOptions::answer_member. It blocks.
  std::string Answer(std::string_view request);
  // Blocks for about as long as the other members need to take what is new in the backlog.
  void LetMembersCatchUp() const;

 private:
  using Rest = std::chrono::nanoseconds;
  enum class Asked : char { kTrade = 'T', kKnowledge = 'K', kCopy = 'C', kCopyAsItIs = 'A' };
  // Of the keys' usage, from worst to best.
  enum class Knowledge : char {
    kNone = '0',
    kDated = '1',  // It is from the files, or hints have been missed.
    kComplete = '2',
  };
  struct Copy {
    Address source;
    uint64_t load;
    std::string place = {};  // As the source gave it.
  };

  bool ready() const;
  Knowledge knowledge() const;
  Result<std::string> AnswerTrade(FieldReader& in);
  Result<std::string> AnswerCopy(FieldReader& in);

  // The rest is for the worker's thread. These return how long it may sleep.
  Rest Round();
  Rest Lead(const GroupStatus& status);
  Rest Follow(const Address& primary);
  Result<Rest> Trade(const Address& primary);
  Result<Rest> CopySome(const Address& source, Asked asked);
  Result<std::string> Ask(const Address& member, Asked asked, std::string_view body);

  Engine& engine_;
  GroupHandle& group_;
  const UsageRestorer& restorer_;
  UsageSaver& saver_;
  HintTraffic& traffic_;
  const uint64_t process_;
  HintBacklog backlog_;
  std::atomic<uint64_t> complete_load_ = 0;
  std::atomic<uint64_t> dated_load_ = 0;  // It was complete, and then missed hints.
  std::atomic<bool> policy_changed_ = false;

  uint64_t primary_process_ = 0;
  uint64_t next_to_take_ = 0;
  uint64_t next_to_give_ = 0;
  int64_t in_step_ms_ = 0;  // When it last led or traded.
  bool missed_hints_ = false;
  int64_t copied_ms_ = 0;
  std::optional<int64_t> waiting_since_ms_;  // As a primary, for a member to copy from.
  std::optional<Copy> copy_;
  Worker worker_;
};

}  // namespace holdfast
