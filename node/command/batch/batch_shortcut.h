#pragma once

namespace holdfast {

class Batch;

// Lets a feature answer a batch of reads without its shards. It belongs to one worker's thread.
class BatchShortcut {
 public:
  virtual ~BatchShortcut() = default;

  // Writes the replies to all of its requests, or else nothing. They wait for no hold.
  virtual bool Answer(Batch& batch) = 0;
};

}  // namespace holdfast
