#pragma once

#include <boost/json/value.hpp>
#include <cstddef>
#include <cstdint>

namespace holdfast {

// What `describe` makes of each of the first `limit` items. Any thread.
boost::json::array JsonRows(const auto& items, const auto& describe, size_t limit = SIZE_MAX) {
  boost::json::array rows;
  for (const auto& item : items) {
    if (rows.size() == limit) break;
    rows.emplace_back(describe(item));
  }
  return rows;
}

}  // namespace holdfast
