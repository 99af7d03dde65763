#include "node/features/scripting/lua/pattern.h"

#include <algorithm>

#include "base/text/ascii.h"
#include "node/features/scripting/lua/interpreter.h"

namespace holdfast {
namespace {

constexpr int kMaxDepth = 2000;
constexpr size_t kStepsPerCheck = 8192;

// Whether `c` is in the class that "%" and `name` stand for, in the C locale.
constexpr bool DefineClass(int c, char name) {
  const auto within = [c](int low, int high) { return c >= low && c <= high; };
  const bool digit = within('0', '9');
  const bool letter = within('a', 'z') || within('A', 'Z');
  const char lower = ToLower(name);
  const auto unless_upper = [&](bool inside) { return inside == (name == lower); };
  switch (lower) {
    case 'a':
      return unless_upper(letter);
    case 'c':
      return unless_upper(c < ' ' || c == 0x7f);
    case 'd':
      return unless_upper(digit);
    case 'l':
      return unless_upper(within('a', 'z'));
    case 'p':
      return unless_upper(within('!', '~') && !letter && !digit);
    case 's':
      return unless_upper(c == ' ' || within('\t', '\r'));
    case 'u':
      return unless_upper(within('A', 'Z'));
    case 'w':
      return unless_upper(letter || digit);
    case 'x':
      return unless_upper(digit || within('a', 'f') || within('A', 'F'));
    case 'z':
      return unless_upper(c == 0);
    default:
      return c == name;
  }
}

// For each byte, a bit for each name from 'A' to 'z'.
constexpr std::array<uint64_t, 256> kClasses = [] {
  std::array<uint64_t, 256> classes{};
  for (int c = 0; c < std::ssize(classes); ++c) {
    for (char name = 'A'; name <= 'z'; ++name) {
      classes[c] |= uint64_t{DefineClass(c, name)} << (name - 'A');
    }
  }
  return classes;
}();

inline bool InClass(unsigned char c, char name) {
  if (name < 'A' || name > 'z') return static_cast<char>(c) == name;
  return ((kClasses[c] >> (name - 'A')) & 1) != 0;
}

// `set` is at its "[", and `end` after its "]".
bool InSet(unsigned char c, const char* set, const char* end) {
  const bool negated = set[1] == '^';
  const char* close = end - 1;
  for (const char* part = set + (negated ? 2 : 1); part < close; ++part) {
    bool inside = false;
    if (*part == '%') {
      inside = InClass(c, *++part);
    } else {
      const auto low = static_cast<unsigned char>(*part);
      if (part + 2 < close && part[1] == '-') part += 2;
      inside = c >= low && c <= static_cast<unsigned char>(*part);
    }
    if (inside) return !negated;
  }
  return negated;
}

// Whether the pattern starts with a character, a class or a set.
bool StartsWithItem(const char* pattern) {
  const char first = pattern[0];
  if (first == '\0' || first == '(' || first == ')') return false;
  const char second = pattern[1];
  if (first == '$') return second != '\0';
  return first != '%' || (second != 'b' && second != 'f' && (second < '0' || second > '9'));
}

}  // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): a capture is set when it opens.
PatternMatcher::PatternMatcher(lua_State* lua, std::string_view text, const char* pattern,
                               bool may_anchor)
    : lua_(lua),
      text_(text),
      anchored_(may_anchor && *pattern == '^'),
      pattern_(anchored_ ? pattern + 1 : pattern) {}

inline void PatternMatcher::Spend(size_t steps) {
  steps_ += steps;
  if (steps_ < kStepsPerCheck) return;
  steps_ = 0;
  Interpreter::Of(lua_).Checkpoint(lua_);
}

inline const char* PatternMatcher::ItemEnd(const char* item) {
  if (*item == '[') return SetEnd(item);
  if (*item != '%') return item + 1;
  if (item[1] == '\0') luaL_error(lua_, "malformed pattern (ends with '%%')");
  return item + 2;
}

inline bool PatternMatcher::Accepts(size_t at, const char* item, const char* item_end) {
  if (at == text_.size()) return false;
  if (*item == '%') return InClass(text_[at], item[1]);
  if (*item != '[') return *item == '.' || *item == text_[at];
  Spend(item_end - item);
  return InSet(text_[at], item, item_end);
}

template <bool kAccepted>
size_t PatternMatcher::Span(size_t at, size_t most, const char* item, const char* item_end) {
  const std::string_view text = text_.substr(at, most);
  const auto count_while = [text](const auto& accepts) {
    size_t count = 0;
    while (count < text.size() && accepts(text[count]) == kAccepted) ++count;
    return count;
  };
  size_t count = 0;
  if (*item == '%') {
    count = count_while([name = item[1]](char c) { return InClass(c, name); });
  } else if (*item == '[') {
    count = count_while([&](char c) {
      Spend(item_end - item);
      return InSet(c, item, item_end);
    });
  } else if (*item == '.') {
    count = kAccepted ? text.size() : 0;
  } else {
    count = std::min(kAccepted ? text.find_first_not_of(*item) : text.find(*item), text.size());
  }
  Spend(count);
  return count;
}

std::optional<PatternMatcher::Match> PatternMatcher::Search(size_t from) {
  if (from > text_.size()) return std::nullopt;
  // Where the first item has to match, what it does not accept is skipped.
  const char* item = pattern_ + (*pattern_ == '(' ? 1 : 0);
  const char* item_end = !anchored_ && StartsWithItem(item) ? ItemEnd(item) : nullptr;
  const bool skips =
      item_end != nullptr && *item_end != '*' && *item_end != '?' && *item_end != '-';
  for (size_t begin = from; begin <= (anchored_ ? from : text_.size()); ++begin) {
    if (skips) begin += Span<false>(begin, SIZE_MAX, item, item_end);
    capture_count_ = 0;
    const size_t end = MatchRest(begin, pattern_);
    if (end != kNoMatch) return match_ = {begin, end};
  }
  return std::nullopt;
}

size_t PatternMatcher::Descend(size_t at, const char* pattern) {
  if (++depth_ > kMaxDepth) luaL_error(lua_, "pattern too complex");
  const size_t end = MatchRest(at, pattern);
  --depth_;
  return end;
}

size_t PatternMatcher::MatchRest(size_t at, const char* pattern) {
  while (at != kNoMatch && *pattern != '\0') {
    Spend(1);
    if (StartsWithItem(pattern)) {
      const char* end = ItemEnd(pattern);
      if (*end == '*' || *end == '+' || *end == '?') {
        return Longest(at, *end == '+' ? 1 : 0, pattern, end);
      }
      if (*end == '-') return Shortest(at, pattern, end);
      at = Accepts(at, pattern, end) ? at + 1 : kNoMatch;
      pattern = end;
      continue;
    }
    if (*pattern == '(') return OpenCapture(at, pattern + 1);
    if (*pattern == ')') return CloseCapture(at, pattern + 1);
    if (*pattern == '$') return at == text_.size() ? at : kNoMatch;
    at = pattern[1] == 'b'   ? Balanced(at, pattern)
         : pattern[1] == 'f' ? Frontier(at, pattern)
                             : Repeated(at, pattern);
  }
  return at;
}

const char* PatternMatcher::SetEnd(const char* item) {
  // The first member may be a "]".
  const char* first = item + (item[1] == '^' ? 2 : 1);
  const char* at = first;
  while (at == first || *at != ']') {
    if (*at == '\0') luaL_error(lua_, "malformed pattern (missing ']')");
    at += *at == '%' && at[1] != '\0' ? 2 : 1;
  }
  Spend(at - item);
  return at + 1;
}

size_t PatternMatcher::Longest(size_t at, size_t least, const char* item, const char* item_end) {
  const size_t count = Span<true>(at, *item_end == '?' ? 1 : SIZE_MAX, item, item_end);
  for (size_t tries = count + 1; tries-- > least;) {
    if (const size_t end = Descend(at + tries, item_end + 1); end != kNoMatch) return end;
  }
  return kNoMatch;
}

size_t PatternMatcher::Shortest(size_t at, const char* item, const char* item_end) {
  size_t end = Descend(at, item_end + 1);
  while (end == kNoMatch && Accepts(at, item, item_end)) end = Descend(++at, item_end + 1);
  return end;
}

size_t PatternMatcher::OpenCapture(size_t at, const char* pattern) {
  if (capture_count_ == LUA_MAXCAPTURES) luaL_error(lua_, "too many captures");
  const bool position = *pattern == ')';
  captures_[capture_count_++] = {at, at, position ? Capture::kPosition : Capture::kOpen};
  const size_t end = Descend(at, position ? pattern + 1 : pattern);
  if (end == kNoMatch) --capture_count_;
  return end;
}

size_t PatternMatcher::CloseCapture(size_t at, const char* pattern) {
  for (int index = capture_count_ - 1; index >= 0; --index) {
    Capture& capture = captures_[index];
    if (capture.state != Capture::kOpen) continue;
    capture = {capture.begin, at, Capture::kClosed};
    const size_t end = Descend(at, pattern);
    if (end == kNoMatch) capture.state = Capture::kOpen;
    return end;
  }
  return luaL_error(lua_, "invalid pattern capture");
}

// %bxy
size_t PatternMatcher::Balanced(size_t at, const char*& pattern) {
  if (pattern[2] == '\0' || pattern[3] == '\0') luaL_error(lua_, "unbalanced pattern");
  const char open = pattern[2];
  const char close = pattern[3];
  pattern += 4;
  if (at == text_.size() || text_[at] != open) return kNoMatch;
  for (size_t depth = 1; ++at < text_.size(); Spend(1)) {
    if (text_[at] == close && --depth == 0) return at + 1;
    if (text_[at] == open && open != close) ++depth;
  }
  return kNoMatch;
}

// %f[set]. A zero byte stands before and after the text.
size_t PatternMatcher::Frontier(size_t at, const char*& pattern) {
  const char* set = pattern + 2;
  if (*set != '[') luaL_error(lua_, "missing '[' after '%%f' in pattern");
  pattern = ItemEnd(set);
  const auto inside = [&](size_t place) {
    return InSet(place < text_.size() ? text_[place] : '\0', set, pattern);
  };
  return !inside(at - 1) && inside(at) ? at : kNoMatch;
}

// %1 to %9
size_t PatternMatcher::Repeated(size_t at, const char*& pattern) {
  const int index = pattern[1] - '1';
  pattern += 2;
  if (index < 0 || index >= capture_count_ || captures_[index].state == Capture::kOpen) {
    return luaL_error(lua_, "invalid capture index");
  }
  const Capture& capture = captures_[index];
  const std::string_view captured = text_.substr(capture.begin, capture.end - capture.begin);
  Spend(captured.size());
  const bool same = capture.state == Capture::kClosed && text_.substr(at).starts_with(captured);
  return same ? at + captured.size() : kNoMatch;
}

void PatternMatcher::PushCapture(int index) const {
  if (index >= std::max(capture_count_, 1)) luaL_error(lua_, "invalid capture index");
  const Capture capture =
      capture_count_ == 0 ? Capture{match_.begin, match_.end, Capture::kClosed} : captures_[index];
  if (capture.state == Capture::kOpen) luaL_error(lua_, "unfinished capture");
  if (capture.state == Capture::kPosition) {
    return lua_pushinteger(lua_, static_cast<lua_Integer>(capture.begin) + 1);
  }
  PushView(lua_, text_.substr(capture.begin, capture.end - capture.begin));
}

int PatternMatcher::PushCaptures() const {
  const int count = std::max(capture_count_, 1);
  luaL_checkstack(lua_, count, "too many captures");
  for (int index = 0; index < count; ++index) PushCapture(index);
  return count;
}

}  // namespace holdfast
