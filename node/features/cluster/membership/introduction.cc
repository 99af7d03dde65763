#include "node/features/cluster/membership/introduction.h"

namespace holdfast {

std::string Introduction::Encode() const {
  std::string out;
  for (const uint64_t number : {group, cluster, uint64_t{moving}, uint64_t{has_keys}})
    PutField(out, number);
  PutField(out, listed);
  map.Encode(out);
  return out;
}

Result<Introduction> Introduction::Decode(std::string_view bytes) {
  FieldReader in(bytes);
  Introduction read{.group = in.Unsigned(),
                    .cluster = in.Unsigned(),
                    .moving = in.Unsigned() != 0,
                    .has_keys = in.Unsigned() != 0,
                    .listed = std::string(in.Bytes())};
  std::optional<SlotMap> decoded = SlotMap::Decode(in);
  if (!decoded) return Error("its answer is malformed");
  read.map = *std::move(decoded);
  return read;
}

}  // namespace holdfast
