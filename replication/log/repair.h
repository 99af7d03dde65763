#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "replication/log/driver.h"
#include "replication/state_machine.h"

namespace holdfast {

// Where a repair gets the values of its keys.
class KeySource {
 public:
  struct Fetched {
    consensus::Index index;  // The values are as of this entry, which has committed.
    std::unique_ptr<KeyCopy> copy;
  };

  virtual ~KeySource() = default;
  // False if that member is of a release that cannot answer.
  virtual bool CanAsk(consensus::NodeId member) const = 0;
  // Asks the leader of `view`. It blocks.
  virtual Result<Fetched> Fetch(const LogView& view, std::string keys) = 0;
};

// Brings a deposed primary's memory back in step with the log, without a reload. Its tail is the
// cuts that it has executed and not seen commit. Those that commit after all are skipped. The keys
// that the others touched are dropped, and fetched from the new primary.
//
// For the Applier's thread, and the predicates that it waits on. After any error the state machine
// must be rebuilt.
class Repair {
 public:
  using Tail = std::deque<std::shared_ptr<const std::string>>;

  Repair(Driver& driver, StateMachine& machine, KeySource& source)
      : driver_(driver), machine_(machine), source_(source) {}

  // After StateMachine::EndLeading has returned true.
  Status Begin(Tail tail);
  void Abandon() { state_.reset(); }
  // Until memory holds the state of the log again.
  bool active() const { return state_.has_value(); }

  // These two are told of the committed log, in order. The first says whether memory has these
  // effects already.
  Result<bool> Confirms(std::string_view effects);
  Status TermBegins();
  // How far the log may be applied before the next Step.
  consensus::Index Limit(const LogView& view) const;

  // Whether Step has something to do.
  bool Due(const LogView& view, consensus::Index applied) const;
  Status Step(const LogView& view, consensus::Index applied);

 private:
  struct State {
    Tail tail;
    bool undone = false;  // The tail's fate is known, and what is lost of it has been dropped.
    std::optional<KeySource::Fetched> fetched;
    consensus::Time led_at{};  // When a leader was last known.
    consensus::Time look_at{};
    // Since when attempts have failed, and in which term.
    std::optional<consensus::Time> failing_since;
    consensus::Term failing_term = 0;
  };

  Status Undo();
  Status EndIfWhole();
  Status Fetch(const LogView& view);
  Status Restore(const LogView& view);
  Status AwaitSuccessor();
  // Returns `why` once such failures have lasted for `patience`.
  Status Tolerate(const LogView& view, Status why, consensus::Duration patience);

  Driver& driver_;
  StateMachine& machine_;
  KeySource& source_;
  std::optional<State> state_;
};

}  // namespace holdfast
