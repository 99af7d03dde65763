#pragma once

#include <cstdint>

namespace holdfast {

class ShardWorker;

// All that the engine knows of a client. Only its worker's thread may call it; any may read it.
class Session {
 public:
  Session(ShardWorker& home, uint64_t session_id, bool outlives)
      : worker(home), id(session_id), outlives_terms(outlives) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  virtual void EverySecond() = 0;
  // Sends what may be sent without waiting, and closes.
  virtual void Close() = 0;

  ShardWorker& worker;
  const uint64_t id;
  // It never sees the data, so it stays open when the node stops leading.
  const bool outlives_terms;
};

}  // namespace holdfast
