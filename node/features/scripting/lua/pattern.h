// Lua 5.1's patterns. Lua's own matcher cannot be stopped and does not bound its recursion, so one
// unlucky pattern would hang or crash the node. For the interpreter's thread.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "node/features/scripting/lua/lua.h"

namespace holdfast {

// Raises a Lua error on reaching a malformed part of the pattern, as Lua does.
class PatternMatcher {
 public:
  struct Match {
    size_t begin;
    size_t end;
  };

  // The pattern ends at its first zero byte. If `may_anchor` is false, "^" stands for itself.
  PatternMatcher(lua_State* lua, std::string_view text, const char* pattern, bool may_anchor);

  bool anchored() const { return anchored_; }
  // The first match that begins at `from` or, unless the pattern is anchored, after it.
  std::optional<Match> Search(size_t from);

  // These are about the last match. Without captures, the whole of it stands in for the first.

  int capture_count() const { return capture_count_; }
  void PushCapture(int index) const;
  // Returns how many it pushed.
  int PushCaptures() const;

 private:
  static constexpr size_t kNoMatch = std::string_view::npos;

  struct Capture {
    enum State : uint8_t { kOpen, kClosed, kPosition };

    size_t begin;
    size_t end;
    State state;
  };

  // Each takes a position in the text and the rest of the pattern, and gives where the match ends.
  size_t Descend(size_t at, const char* pattern);
  size_t MatchRest(size_t at, const char* pattern);
  size_t OpenCapture(size_t at, const char* pattern);
  size_t CloseCapture(size_t at, const char* pattern);
  size_t Longest(size_t at, size_t least, const char* item, const char* item_end);
  size_t Shortest(size_t at, const char* item, const char* item_end);

  // These match one item, and move `pattern` past it.
  size_t Balanced(size_t at, const char*& pattern);
  size_t Frontier(size_t at, const char*& pattern);
  size_t Repeated(size_t at, const char*& pattern);

  // The end of a character, class or set.
  const char* ItemEnd(const char* item);
  const char* SetEnd(const char* item);
  bool Accepts(size_t at, const char* item, const char* item_end);
  // How many bytes in a row the item accepts, or does not.
  template <bool kAccepted>
  size_t Span(size_t at, size_t most, const char* item, const char* item_end);
  void Spend(size_t steps);

  lua_State* lua_;
  std::string_view text_;
  bool anchored_;
  const char* pattern_;
  Match match_{};
  std::array<Capture, LUA_MAXCAPTURES> captures_;
  int capture_count_ = 0;
  int depth_ = 0;
  size_t steps_ = 0;
};

}  // namespace holdfast
