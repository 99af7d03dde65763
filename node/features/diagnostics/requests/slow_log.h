#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/command/command.h"
#include "node/command/command_observer.h"
#include "node/features/diagnostics/keys/key_size.h"
#include "node/features/diagnostics/keys/named_key.h"

namespace holdfast {

// A word of a request as others may see it: a secret one is replaced.
std::string_view ShownWord(const Command& command, Args args, size_t at);

// The slow commands, for SLOWLOG and LATENCY. Any thread.
class SlowLog final : public CommandObserver {
 public:
  struct Entry {
    uint64_t id;
    int64_t unix_s;
    int64_t us;
    std::vector<std::string> words;
    std::string address;
    std::string client_name;
    std::string_view command;
    // The biggest of its keys, as the command left it. One that does not exist has no size.
    std::optional<NamedKey> key = {};
    std::optional<KeySize> key_size = {};
  };

  // The slowest of one second.
  struct Spike {
    int64_t unix_s;
    int64_t ms;
  };
  struct Spikes {
    std::deque<Spike> recent;
    int64_t worst_ms = 0;
  };

  // The newest first.
  std::vector<Entry> Entries(size_t count) const;
  size_t size() const;
  // All that were ever added.
  uint64_t total() const;
  void Clear();

  // By the name of the event.
  std::map<std::string, Spikes> AllSpikes() const;
  bool ClearSpikes(const std::string& event);

 private:
  void Ran(Call& call, const Measured& measured) override;
  void AddEntry(Call& call, int64_t us);
  void AddSpike(const std::string& event, int64_t ms);

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  uint64_t next_id_ = 0;
  std::map<std::string, Spikes> spikes_;
};

}  // namespace holdfast
