#include "node/commands/command.h"

#include "storage/text/number.h"

namespace holdfast {

void Command::FindKeys(Args args, KeyList& out) const {
  out.positions.clear();
  out.all_shards = false;
  const auto size = static_cast<int64_t>(args.size());
  if (keys.first != 0) {
    const int64_t last = std::min<int64_t>(keys.last < 0 ? size + keys.last : keys.last, size - 1);
    for (int64_t at = keys.first; at <= last; at += keys.step) out.positions.push_back(at);
  }
  if (keys.count_at != 0 && keys.count_at < size) {
    int64_t left = ParseInteger(args[keys.count_at]).value_or(0);
    for (int64_t at = keys.count_at + 1; left > 0 && at < size; at += keys.count_step, --left) {
      out.positions.push_back(at);
    }
  }
  if (keys.find != nullptr) keys.find(args, out);
}

}  // namespace holdfast
