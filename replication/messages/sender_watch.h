#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "replication/messages/packet.h"

namespace holdfast {

// Judges whether a member that has fallen silent may have taken messages with it. One thread at a
// time.
class SenderWatch {
 public:
  struct Clocks {
    consensus::Time real = {};
    // Stands still while this process does, so that its own stall is not laid to the others.
    consensus::Duration awake = {};
  };

  // Both return whether messages must be counted as missed. `term` is this node's.
  bool Heard(const SenderState& sender, consensus::Term term, Clocks now);
  // `leader` is kNobody if none is known, and `leads` says that it is this node.
  bool Review(consensus::Term term, consensus::NodeId leader, bool leads, Clocks now);

  // It leads, so it is missed even if it has yet to say anything.
  void Expect(consensus::NodeId leader, consensus::Term term, Clocks now);
  // Whether the primary of an earlier term may have more to send, which comes first.
  bool AwaitsPrimaryBefore(consensus::Term led_term) const;
  // For when a successor's packets are taken. Whether a former primary, idle when last heard, is
  // still silent: it may have published since, and those messages would have to come first.
  bool GiveUpOnSilentPrimaries();

 private:
  struct Sender {
    SenderState state;
    Clocks heard_at;
    bool watched = true;
    std::optional<consensus::Duration> superseded_at = {};

    bool MayHavePublished(consensus::Term term) const {
      return watched && (state.may_publish || state.term < term);
    }
  };

  static bool GivesUpOnFormerPrimary(Sender& sender, bool leads, Clocks now);

  std::map<consensus::NodeId, Sender> senders_;
  consensus::Term newest_led_term_ = 0;
};

}  // namespace holdfast
