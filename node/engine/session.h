#pragma once

#include <cstdint>

namespace holdfast {

class ShardWorker;

// All that the engine knows of a client. Only its worker's thread may call it; any may read it.
class Session {
 public:
  Session(ShardWorker& home, uint64_t session_id) : worker(home), id(session_id) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  virtual void EverySecond() = 0;
  // Sends what may be sent without waiting, and closes.
  virtual void Close() = 0;
  // The node stops leading, which closes every session that could take it for the primary.
  virtual void TermEnds() = 0;

  ShardWorker& worker;
  const uint64_t id;
};

}  // namespace holdfast
