// What is stored about the holder of a lock. A lock is a hash in kLockDb, with a field for each
// owner that holds it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

// The answers to one owner's latest requests that had an id, for one lock.
class LockReceipts {
 public:
  enum class Kind : uint8_t { kAcquire, kRelease };

  static LockReceipts Decode(std::string_view bytes);
  std::string Encode() const;

  bool empty() const { return receipts_.empty(); }
  std::optional<int64_t> Find(Kind kind, std::string_view id) const;
  // Forgets all but the latest `keep`. An empty id is none, and is not added.
  void Add(Kind kind, std::string_view id, int64_t answer, size_t keep);

 private:
  struct Receipt {
    Kind kind;
    std::string id;
    int64_t answer;
  };

  std::vector<Receipt> receipts_;
};

struct Holder {
  static Holder Decode(std::string_view bytes);
  std::string Encode() const;

  int64_t token = 0;
  int64_t holds = 0;
  // A restarted lease gets this long, so it is never less than what the holder has been promised.
  int64_t ttl_ms = 0;
  bool shared = false;
  LockReceipts receipts = {};
};

}  // namespace holdfast
