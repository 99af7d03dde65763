#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace holdfast {

// The writes that a replica has received and not yet applied, by key. The primary may have
// acknowledged them, so a read of such a key waits. Each arrival has a number, and these only grow.
// Any thread may call it, but only one at a time Note and Settle.
class ReceivedWrites {
 public:
  // These two are StateMachine::Received and Settled.
  void Note(uint64_t number, std::optional<std::string_view> effects);
  void Settle(uint64_t number) { settled_ = number; }

  bool any() const { return newest_ > settled_; }
  uint64_t newest() const { return newest_; }
  uint64_t settled() const { return settled_; }
  // The last arrival that writes a key with this hash, in any database. It may be too new, but is
  // too old only if that one is settled. Call it only once any() has been true.
  uint64_t LastFor(uint64_t hash) const;

 private:
  void Mark(uint64_t hash, uint64_t number);

  std::atomic<uint64_t> newest_ = 0;
  std::atomic<uint64_t> settled_ = 0;
  std::atomic<uint64_t> of_all_keys_ = 0;
  // Each place has a number, and below it a tag from the hash, or zero if several keys share it.
  std::vector<std::atomic<uint64_t>> places_;
};

}  // namespace holdfast
