#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "node/commands/command.h"
#include "node/config/settings.h"

namespace holdfast {

class Client;

// A word of a request as others may see it: a secret one is replaced.
std::string_view ShownWord(const Command& command, Args args, size_t at);

// The slow commands, for SLOWLOG and LATENCY. Any thread.
class SlowLog {
 public:
  struct Entry {
    uint64_t id;
    int64_t unix_s;
    int64_t us;
    std::vector<std::string> words;
    std::string address;
    std::string client_name;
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

  void Consider(const Settings& settings, const Client& client, const Command& command, Args args,
                int64_t us) {
    if (settings.slowlog_log_slower_than_us >= 0 && us >= settings.slowlog_log_slower_than_us) {
      AddEntry(settings, client, command, args, us);
    }
    if (settings.latency_monitor_threshold_ms > 0 &&
        us / 1000 >= settings.latency_monitor_threshold_ms) {
      AddSpike(command.Has(kFast) ? "fast-command" : "command", us / 1000);
    }
  }

  // The newest first.
  std::vector<Entry> Entries(size_t count) const;
  size_t size() const;
  void Clear();

  // By the name of the event.
  std::map<std::string, Spikes> AllSpikes() const;
  bool ClearSpikes(const std::string& event);

 private:
  void AddEntry(const Settings& settings, const Client& client, const Command& command, Args args,
                int64_t us);
  void AddSpike(const std::string& event, int64_t ms);

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  uint64_t next_id_ = 0;
  std::map<std::string, Spikes> spikes_;
};

}  // namespace holdfast
