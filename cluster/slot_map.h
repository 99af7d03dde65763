// Who owns each slot, and where each group's nodes are. Any two maps of one cluster merge, in any
// order, to the same result. It is a value without I/O.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "replication/group_status.h"
#include "storage/effects/wire.h"
#include "storage/keyspace/slot_set.h"

namespace holdfast {

using GroupId = uint64_t;  // Zero is none.

// The 40 hex digits that clients know a node or a group by. They start with the ID's own 16.
std::string LongId(uint64_t id);
// Reads either form.
std::optional<uint64_t> ParseId(std::string_view text);

// Of two claims on a slot, the one with the higher epoch holds.
struct Claim {
  SlotRange slots;
  GroupId owner = 0;
  uint64_t epoch = 0;

  bool operator==(const Claim&) const = default;
};

// What a node wants clients to be told instead of its address. Each part may be empty.
struct Announced {
  std::string ip = {};
  uint16_t port = 0;
  std::string hostname = {};
  uint16_t tls_port = 0;  // In place of `port`, for clients that speak TLS.

  std::string Encode() const;
  static std::optional<Announced> Decode(std::string_view bytes);
  bool operator==(const Announced&) const = default;
};

struct NodeInfo {
  uint64_t id = 0;
  Address address;  // Its client port, as other nodes reach it.
  Announced announced = {};
  bool healthy = true;

  bool operator==(const NodeInfo&) const = default;
};

// A group as its primary describes it. Others only ever set `removed` and `down`, which the group
// overrules with a new generation and a new revision.
struct GroupInfo {
  GroupId id = 0;
  uint64_t generation = 0;  // Grows when the group joins again or is recovered.
  bool removed = false;
  uint64_t term = 0;
  uint64_t revision = 0;
  bool down = false;            // No primary has answered for some seconds.
  std::vector<NodeInfo> nodes;  // Never empty. The primary is the first.

  const NodeInfo& primary() const { return nodes.front(); }
  // The higher one holds.
  auto version() const { return std::tuple(generation, removed, term, revision, down); }
  bool operator==(const GroupInfo&) const = default;
};

class SlotMap {
 public:
  // In the order of their slots. Neighbours that agree are one.
  const std::vector<Claim>& claims() const { return claims_; }
  // Removed ones too.
  const std::map<GroupId, GroupInfo>& groups() const { return groups_; }

  // Both are null if there is none.
  const Claim* ClaimOn(uint16_t slot) const;
  const GroupInfo* Find(GroupId id) const;
  SlotSet SlotsOf(GroupId id) const;
  // Without the removed ones, unless a move gave them slots all the same.
  std::vector<const GroupInfo*> Members() const;
  // Above every epoch in the map.
  uint64_t NextEpoch() const;

  // These keep whichever is newer, and return whether anything changed.
  bool Assign(const SlotSet& slots, GroupId owner, uint64_t epoch);
  bool Describe(const GroupInfo& group);
  bool Merge(const SlotMap& other);

  // What merging this map would teach `other`.
  SlotMap NewsFor(const SlotMap& other) const;
  bool empty() const { return claims_.empty() && groups_.empty(); }

  // The encoding is stored and sent.
  void Encode(std::string& out) const;
  static std::optional<SlotMap> Decode(FieldReader& in);
  // The same on every node for equal maps.
  uint64_t Digest() const;

  bool operator==(const SlotMap&) const = default;

 private:
  bool MergeClaims(const std::vector<Claim>& others);

  std::vector<Claim> claims_;
  std::map<GroupId, GroupInfo> groups_;
};

}  // namespace holdfast
