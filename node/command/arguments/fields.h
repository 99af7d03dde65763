// The name and value of one field of a map in a reply.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

#include "node/resp/reply.h"

namespace holdfast {

inline void AddField(Reply& reply, std::string_view name, std::string_view text) {
  reply.Bulk(name);
  reply.Bulk(text);
}

void AddField(Reply& reply, std::string_view name, std::integral auto number) {
  reply.Bulk(name);
  reply.Integer(static_cast<int64_t>(number));
}

}  // namespace holdfast
