// What SCAN, HSCAN, SSCAN and ZSCAN share. For the thread that runs the command.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "node/commands/call.h"

namespace holdfast {

enum class ScanOf : uint8_t { kKeys, kHash, kMembers };

struct ScanOptions {
  bool Matches(std::string_view name) const;

  size_t count = 10;  // At least 1. The client chose it, so reserve nothing by it.
  std::optional<std::string_view> pattern;
  std::optional<std::string_view> type;  // kKeys only.
  bool no_values = false;                // kHash only.
};

// Redis reads the cursor, then the key, and the options only if the key exists.
Result<uint64_t> ParseScanCursor(std::string_view text);
// Reads the arguments that follow the cursor.
Result<ScanOptions> ParseScanOptions(const Call& call, ScanOf what);

// Gathers the elements, and then writes the cursor in front of them.
class ScanReply {
 public:
  explicit ScanReply(Call& call);

  void Add(std::string_view element) {
    elements_.Bulk(element);
    ++size_;
  }
  // For `return reply.Finish(cursor);`. A missing key is `ScanReply(call).Finish(0)`.
  Status Finish(uint64_t next_cursor);

 private:
  Reply& out_;
  Reply elements_;
  size_t size_ = 0;
};

}  // namespace holdfast
