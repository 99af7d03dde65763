#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/sockets.h"
#include "replication/consensus/types.h"

namespace holdfast {

// Those whom a node sends packets to.
enum Audience : uint8_t { kToMembers, kToReaders, kToGroups };
constexpr std::array kAudiences = {kToMembers, kToReaders, kToGroups};
template <typename T>
using ByAudience = std::array<T, kAudiences.size()>;

// Differs after each start of the machine.
uint64_t BootId();

// A file that tells the next process whether this one has died with messages unsent. It is never
// synced: it outlives a process, and says when it has had to outlive the machine. One thread at a
// time.
class UnsentFile {
 public:
  struct Contents {
    // Messages from before this BootTime may be unsent. Zero if none are.
    ByAudience<consensus::Time> until = {};
    std::vector<uint64_t> read_replicas = {};
    bool stopped = false;  // The process was ending in good order.

    bool operator==(const Contents&) const = default;
  };

  explicit UnsentFile(std::string path);

  // What the former process has left. Where the file cannot be trusted, that is the worst case.
  Contents Read(consensus::Time now);
  // Creates the file only if `wanted`. A failure leaves it empty, which Read does not trust.
  void Write(const Contents& contents, bool wanted);

 private:
  const std::string path_;
  const uint64_t boot_id_ = BootId();
  bool exists_ = false;
  bool failing_ = false;
  OwnedDescriptor file_{-1};
  std::optional<Contents> written_;
};

}  // namespace holdfast
