#include "node/command/arguments/scan_options.h"

#include <bit>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <utility>

#include "base/hash.h"
#include "base/text/glob.h"
#include "base/text/number.h"

namespace holdfast {
namespace {

// What a client's cursor says. A position is a hash value, and so means something only to the
// process that gave it. The fields take 53 bits, which a double holds exactly.
struct Cursor {
  static constexpr int kPositionBits = 28;
  static constexpr int kProcessBits = 20;
  static constexpr uint64_t kMostTries = 31;

  static Cursor From(uint64_t number) {
    return {.tries = number >> (kProcessBits + kPositionBits),
            .process = (number >> kPositionBits) % (uint64_t{1} << kProcessBits),
            .position = number % (uint64_t{1} << kPositionBits)};
  }
  uint64_t Number() const {
    return (((tries << kProcessBits) | process) << kPositionBits) | position;
  }

  // The calls left in which to reach that process. It is 0 in the cursors of releases that gave
  // bare positions.
  uint64_t tries;
  uint64_t process;
  uint64_t position;
};

// It differs between processes as the order of their hashes does.
uint64_t ThisProcess() { return HashBytes("cursor") >> (64 - Cursor::kProcessBits); }

// A member's position is the first 48 bits of a hash, of which the last are seldom set.
constexpr int kFineMemberBits = 48 - Cursor::kPositionBits;

}  // namespace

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

Status ScanReply::Page(ScanOf what, uint64_t cursor, size_t count, const Step& step) {
  Cursor given = Cursor::From(cursor);
  const bool valid = given.tries != 0 && given.tries <= Cursor::kMostTries;
  const bool own = valid && given.process == ThisProcess();
  if (valid && !own && given.tries > 1) {
    // To start again at once would never end a scan whose calls are spread over several nodes.
    --given.tries;
    return Finish(given.Number());
  }
  const int shift = what == ScanOf::kKeys ? 0 : kFineMemberBits;
  uint64_t position = own ? given.position : 0;
  // In a huge table, it goes on to a position that fits.
  do {
    position = std::rotr(step(std::rotl(position, shift), std::exchange(count, 1)), shift);
  } while (position >> Cursor::kPositionBits != 0);
  return position == 0 ? LastPage()
                       : Finish(Cursor{Cursor::kMostTries, ThisProcess(), position}.Number());
}

Status ScanReply::Finish(uint64_t next_cursor) {
  out_.Array(2);
  out_.Bulk(std::to_string(next_cursor));
  out_.Array(size_);
  out_.Append(elements_, {}, elements_.mark());
  return Ok();
}

}  // namespace holdfast
