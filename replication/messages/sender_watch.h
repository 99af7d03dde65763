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

  // In a cluster, a former primary can go on publishing.
  void set_in_cluster(bool in_cluster) { in_cluster_ = in_cluster; }

  // Both return whether messages must be counted as missed. `term` is this node's.
  bool Heard(const SenderState& sender, consensus::Term term, Clocks now);
  // `leader` is kNobody if none is known, and `leads` says that it is this node.
  bool Review(consensus::Term term, consensus::NodeId leader, bool leads, Clocks now);

  // It leads, so it is missed even if it has yet to say anything.
  void Expect(consensus::NodeId leader, consensus::Term term, Clocks now);
  // Whether the primary of an earlier term may have more to send, which comes first.
  bool AwaitsPrimaryBefore(consensus::Term led_term) const;
  // Whether a former primary, idle when last heard, is still silent. It may have published since.
  bool HasSilentPrimary() const;
  // For when a successor's messages are due, which those would have to precede. Returns the real
  // time up to which messages must be counted as missed.
  std::optional<consensus::Time> GiveUpOnSilentPrimaries();

 private:
  struct Sender {
    SenderState state;
    Clocks heard_at;
    bool watched = true;
    std::optional<Clocks> superseded_at = {};  // Until it is heard or given up.

    bool IsSilentPrimary() const { return watched && superseded_at && state.led_term == 0; }
    bool MayHavePublished(consensus::Term term) const {
      return watched && (state.may_publish || state.term < term);
    }
  };

  bool GivesUpOnFormerPrimary(Sender& sender, bool leads, Clocks now) const;
  void GiveUp(Sender& sender) const;

  bool in_cluster_ = false;
  std::map<consensus::NodeId, Sender> senders_;
  consensus::Term newest_led_term_ = 0;
};

}  // namespace holdfast
