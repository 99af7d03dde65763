#include "node/commands/scan_options.h"

#include <cerrno>
#include <cstdlib>
#include <string>

#include "storage/text/glob.h"
#include "storage/text/number.h"

namespace holdfast {

bool ScanOptions::Matches(std::string_view name) const {
  return !pattern || GlobMatch(*pattern, name);
}

Result<uint64_t> ParseScanCursor(std::string_view text) {
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const uint64_t cursor = std::strtoull(terminated.c_str(), &end, 10);
  if (errno != 0 || end == terminated.c_str() || *end != '\0' ||
      ParseInteger(text).value_or(0) < 0) {
    return Error("ERR invalid cursor");
  }
  return cursor;
}

Result<ScanOptions> ParseScanOptions(const Call& call, ScanOf what) {
  ScanOptions options;
  for (size_t at = what == ScanOf::kKeys ? 2 : 3; at < call.ArgCount(); ++at) {
    const bool has_value = at + 1 < call.ArgCount();
    if (call.ArgIs(at, "count") && has_value) {
      TRY(const int64_t count, call.Integer(++at));
      if (count < 1) return SyntaxError();
      options.count = static_cast<size_t>(count);
    } else if (call.ArgIs(at, "match") && has_value) {
      options.pattern = call.Arg(++at);
    } else if (call.ArgIs(at, "type") && has_value && what == ScanOf::kKeys) {
      options.type = call.Arg(++at);
    } else if (call.ArgIs(at, "novalues")) {
      if (what != ScanOf::kHash) return Error("ERR NOVALUES option can only be used in HSCAN");
      options.no_values = true;
    } else {
      return SyntaxError();
    }
  }
  return options;
}

ScanReply::ScanReply(Call& call) : out_(call.reply()) {}

Status ScanReply::Finish(uint64_t next_cursor) {
  out_.Array(2);
  out_.Bulk(std::to_string(next_cursor));
  out_.Array(size_);
  out_.Append(elements_, {}, elements_.mark());
  return Ok();
}

}  // namespace holdfast
