#include "node/command/command.h"

#include "base/text/number.h"

namespace holdfast {

void Command::FindKeys(Args args, KeyList& out) const {
  out.positions.clear();
  out.all_shards = out.miscounted = false;
  const auto size = static_cast<int64_t>(args.size());
  if (keys.first != 0) {
    const int64_t last = std::min<int64_t>(keys.last < 0 ? size + keys.last : keys.last, size - 1);
    for (int64_t at = keys.first; at <= last; at += keys.step) out.positions.push_back(at);
  }
  if (keys.count_at != 0 && keys.count_at < size) {
    const int64_t count = ParseInteger(args[keys.count_at]).value_or(0);
    const int64_t first = keys.count_at + 1;
    const int64_t room = (size - first + keys.count_step - 1) / keys.count_step;
    out.miscounted = count < 0 || count > room || (count == 0 && keys.first != 0);
    if (out.miscounted) return;
    for (int64_t i = 0; i < count; ++i) out.positions.push_back(first + i * keys.count_step);
  }
  if (keys.find != nullptr) keys.find(args, out);
}

}  // namespace holdfast
