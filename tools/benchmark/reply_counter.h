#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace holdfast {

// Finds where replies of RESP2 or RESP3 end, however they are cut, and keeps none of them. A parser
// would make the load slower than the server. One thread at a time.
class ReplyCounter {
 public:
  // Fails at an error reply, also inside an array.
  Status Feed(std::string_view bytes);

  uint64_t replies() const { return replies_; }
  // Those that were null, or an empty array or map.
  uint64_t blanks() const { return blanks_; }

 private:
  Status TakeLine(std::string_view line);

  std::string cut_line_;
  uint64_t to_skip_ = 0;  // Bytes of a string.
  uint64_t awaited_ = 0;  // Lines of this reply.
  uint64_t replies_ = 0;
  uint64_t blanks_ = 0;
};

}  // namespace holdfast
