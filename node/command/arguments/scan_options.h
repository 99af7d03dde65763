// What SCAN, HSCAN, SSCAN and ZSCAN share. For the thread that runs the command.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "node/command/call.h"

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
  // Adds about `count` elements from a position on, and returns the next one. The first is 0, and
  // so is the one after the last.
  using Step = std::function<uint64_t(uint64_t position, size_t count)>;

  explicit ScanReply(Call& call);

  void Add(std::string_view element) {
    elements_.Bulk(element);
    ++size_;
  }
  // Replies with the page for a client's cursor, which may come from another process. `step` takes
  // the positions of Call::Scan for kKeys, and otherwise those of MemberMap::Scan.
  Status Page(ScanOf what, uint64_t cursor, size_t count, const Step& step);
  // Replies with what was added, as the last page.
  Status LastPage() { return Finish(0); }

 private:
  Status Finish(uint64_t next_cursor);

  Reply& out_;
  Reply elements_;
  size_t size_ = 0;
};

}  // namespace holdfast
