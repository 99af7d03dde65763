#include "replication/messages/stream_heads.h"

#include <algorithm>

namespace holdfast {

StreamHeads::Verdict StreamHeads::Advance(const Packet& packet) {
  const auto known = heads_.find(packet.stream);
  if (known != heads_.end() && packet.number <= known->second.number) return {};
  const uint64_t expected = known == heads_.end() ? 0 : known->second.number + 1;
  if (known == heads_.end() && heads_.size() == kMaxStreams) {
    heads_.erase(
        std::ranges::min_element(heads_, {}, [](const auto& head) { return head.second.at; }));
  }
  heads_[packet.stream] = {packet.reach, packet.number, packet.at};
  if (packet.kind == Packet::Kind::kOmitted) return {true, packet.at};
  if (packet.number != expected) return {true, packet.previous_at};
  return {.fresh = true};
}

void StreamHeads::List(std::vector<Packet>& out) const {
  for (const auto& [stream, head] : heads_) {
    out.push_back({.kind = Packet::Kind::kOmitted,
                   .reach = head.reach,
                   .stream = stream,
                   .number = head.number,
                   .at = head.at});
  }
}

}  // namespace holdfast
