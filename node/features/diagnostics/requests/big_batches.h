#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "node/command/command_observer.h"

namespace holdfast {

// The oversized requests of one command.
struct BigBatch {
  std::string_view command;
  uint64_t count = 0;
  // Of the latest.
  int64_t unix_s = 0;
  size_t size = 0;  // Its arguments, or the commands of a transaction.
  std::string address;
};

// Notes the requests that are over `big-batch-size`. Any thread.
class BigBatches final : public CommandObserver {
 public:
  std::vector<BigBatch> All() const;
  void Clear();

 private:
  void Starts(Call& call) override;

  mutable std::mutex mutex_;
  std::map<std::string_view, BigBatch> by_command_;
};

}  // namespace holdfast
