#pragma once

#include <chrono>
#include <cstddef>

namespace holdfast::moves {

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::nanoseconds;  // On a monotonic clock.

struct Limits {
  size_t copy_ahead_bytes = size_t{1} << 20;  // Copying rests while this much is unsent.
  size_t chunk_bytes = size_t{4} << 20;
  size_t backlog_bytes = size_t{64} << 20;
  // The slots freeze when this little is unsent, or one chunk after `catch_up_rounds` of them.
  size_t freeze_bytes = size_t{128} << 10;
  int catch_up_rounds = 8;
  Duration freeze = std::chrono::seconds(2);
  Duration silence = std::chrono::seconds(10);
  Duration resend = std::chrono::milliseconds(100);
  Duration poll = std::chrono::milliseconds(10);
};

}  // namespace holdfast::moves
