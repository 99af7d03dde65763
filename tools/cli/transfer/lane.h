#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "node/features/transfer/import_batch.h"
#include "tools/cli/transfer/ownership.h"

namespace holdfast::cli {

// How long an import waits for a primary, or for a slot's owner.
constexpr std::chrono::seconds kImportPatience(60);

struct ImportBatch {
  struct Place {
    size_t offset = 0;
    uint16_t slot = 0;
  };

  std::string bytes;
  std::vector<Place> places;  // Of each operation.

  std::string_view Operation(size_t position) const;
  // Appends the operations of `other` from `first` on.
  void Append(const ImportBatch& other, size_t first);
};

// The numbered batches of one import to one group, one at a time. It follows the primary through a
// failover and sends the batch again, which the group then runs only if it has not. One thread.
class Lane {
 public:
  Lane(SlotOwner owner, std::string import)
      : owner_(std::move(owner)), import_(std::move(import)) {}

  SlotOwner& owner() { return owner_; }
  const SlotOwner& owner() const { return owner_; }
  bool busy() const { return busy_; }
  const ImportBatch& sent() const { return sent_; }
  // Whether it has sent a batch, and so long ago that the group's memory of it needs renewing.
  bool NeedsRenewal(std::chrono::steady_clock::time_point now) const;

  // While not busy. It does not wait for the answer.
  void Send(ImportBatch batch, bool mirroring);
  // While busy.
  Result<ImportOutcome> Await();
  // At any time, as the last call: sends an empty batch that ends the mirroring, if the link is up.
  void Release();

 private:
  Status Transmit();
  Result<Value> Answer();

  SlotOwner owner_;
  const std::string import_;
  std::optional<Connection> connection_;
  uint64_t step_ = 0;
  ImportBatch sent_;
  bool mirroring_ = false;
  bool busy_ = false;
  Status transmitted_;
  std::chrono::steady_clock::time_point sent_at_;
};

// Whether a node that gives this error may, or another may, take the request a little later.
bool IsPassing(const Status& error);

}  // namespace holdfast::cli
