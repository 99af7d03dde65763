#pragma once

#include <string>

namespace holdfast {

// Takes a snapshot as it is serialised. Any thread may call it, and no call blocks.
class SnapshotSink {
 public:
  virtual ~SnapshotSink() = default;

  // Chunks are opaque. They must be given back whole, in the order of these calls.
  virtual void Add(std::string chunk) = 0;
  // Asks the producer to slow down. Add still takes what it is given.
  virtual bool Congested() const = 0;
  // True once the consumer has given up. The producer then stops early, and still calls Finish.
  virtual bool Abandoned() const = 0;
  // The last call. A snapshot that is not `whole` is thrown away.
  virtual void Finish(bool whole) = 0;
};

}  // namespace holdfast
