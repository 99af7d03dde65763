#include "cluster/record.h"

#include <optional>

namespace holdfast {
namespace {

constexpr uint64_t kVersion = 1;

}  // namespace

std::string ClusterRecord::Encode() const {
  std::string out;
  for (const uint64_t number :
       {kVersion, cluster, self, generation, replica_group, uint64_t{moving}}) {
    PutField(out, number);
  }
  PutField(out, owned.Text());
  map.Encode(out);
  return out;
}

Result<ClusterRecord> ClusterRecord::Decode(std::string_view bytes) {
  FieldReader in(bytes);
  if (in.Unsigned() != kVersion) return Error("the stored slot map is from a newer release");
  ClusterRecord record;
  record.cluster = in.Unsigned();
  record.self = in.Unsigned();
  record.generation = in.Unsigned();
  record.replica_group = in.Unsigned();
  record.moving = in.Unsigned() != 0;
  const std::string_view ranges = in.Bytes();
  const std::optional<SlotSet> slots = ranges.empty() ? SlotSet() : SlotSet::Parse(ranges);
  std::optional<SlotMap> stored = SlotMap::Decode(in);
  if (!slots || !stored) return Error("the stored slot map is malformed");
  record.owned = *slots;
  record.map = *std::move(stored);
  return record;
}

}  // namespace holdfast
