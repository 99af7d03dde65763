#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "node/command/command.h"
#include "node/features/diagnostics/big_keys.h"
#include "node/features/diagnostics/expiry_sample.h"
#include "node/features/hot_keys/hot_keys.h"
#include "node/features/hot_keys/key_profile.h"

namespace holdfast {

class Client;
class Node;
class Work;

// The oversized requests of one command.
struct BigBatch {
  std::string_view command;
  uint64_t count = 0;
  // Of the latest.
  int64_t unix_s = 0;
  size_t size = 0;  // Its arguments, or the commands of a transaction.
  std::string address;
};

// What the node knows of keys and requests that are likely to hurt.
class Trouble {
 public:
  Trouble(Node& node, int shards);

  // Reports. Any thread may ask, and none waits for a shard. With a `viewer`, they leave out the
  // keys that this user may not read.

  // The most requested first, whether or not they pass the threshold.
  std::vector<HotKey> Hottest(const User* viewer);
  // The biggest first.
  BigKeys::Report Biggest(const User* viewer) const;
  // How many keys expire in each of the `count` coming intervals.
  std::vector<int64_t> Forecast(int64_t interval_ms, size_t count) const;
  std::vector<BigBatch> BigBatches() const;
  void ForgetBigBatches();
  KeyProfile& profile() { return profile_; }

  // For the thread that runs a request.

  // The worker's countdown has run out at this request.
  void Sample(Work& work, const Client& client, const Command& command, Args args);
  // For each request that has run, at least while the profile is active.
  void Charge(Work& work, const Client& client, const Command& command, Args args, int64_t ns,
              size_t reply_bytes);
  // Before it runs: notes it if it is oversized.
  void CheckSize(const Settings& settings, const Client& client, const Command& command, Args args);

  // For the Work that has the shard.

  BigKeys& big_keys(int shard) { return parts_[shard].big; }
  // A step of the shard's background work. False if there is none left.
  bool Step(Work& work, int shard);

 private:
  struct Part {
    HotKeys hot;
    BigKeys big;
    ExpirySample expiries;
    int64_t next_survey_ms = 0;
  };

  Node& node_;
  std::vector<Part> parts_;
  KeyProfile profile_;
  mutable std::mutex mutex_;
  std::map<std::string_view, BigBatch> big_batches_;
};

}  // namespace holdfast
