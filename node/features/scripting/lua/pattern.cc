#include "node/features/scripting/lua/pattern.h"

#include <algorithm>
#include <cctype>

#include "base/text/ascii.h"
#include "node/features/scripting/lua/interpreter.h"

namespace holdfast {
namespace {

constexpr int kMaxDepth = 2000;
constexpr size_t kStepsPerCheck = 8192;

// Whether `c` is in the class that "%" and `name` stand for.
bool InClass(unsigned char c, char name) {
  const char lower = ToLower(name);
  const auto unless_upper = [&](int inside) { return (inside != 0) == (name == lower); };
  switch (lower) {
    case 'a':
      return unless_upper(std::isalpha(c));
    case 'c':
      return unless_upper(std::iscntrl(c));
    case 'd':
      return unless_upper(std::isdigit(c));
    case 'l':
      return unless_upper(std::islower(c));
    case 'p':
      return unless_upper(std::ispunct(c));
    case 's':
      return unless_upper(std::isspace(c));
    case 'u':
      return unless_upper(std::isupper(c));
    case 'w':
      return unless_upper(std::isalnum(c));
    case 'x':
      return unless_upper(std::isxdigit(c));
    case 'z':
      return unless_upper(c == 0 ? 1 : 0);
    default:
      return static_cast<char>(c) == name;
  }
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

}  // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): a capture is set when it opens.
PatternMatcher::PatternMatcher(lua_State* lua, std::string_view text, const char* pattern,
                               bool may_anchor)
    : lua_(lua),
      text_(text),
      anchored_(may_anchor && *pattern == '^'),
      pattern_(anchored_ ? pattern + 1 : pattern) {}

std::optional<PatternMatcher::Match> PatternMatcher::Search(size_t from) {
  for (size_t begin = from; begin <= (anchored_ ? from : text_.size()); ++begin) {
    capture_count_ = 0;
    const size_t end = MatchRest(begin, pattern_);
    if (end != kNoMatch) return match_ = {begin, end};
  }
  return std::nullopt;
}

void PatternMatcher::Spend(size_t steps) {
  steps_ += steps;
  if (steps_ < kStepsPerCheck) return;
  steps_ = 0;
  Interpreter::Of(lua_).Checkpoint(lua_);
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
    const char first = pattern[0];
    const char second = pattern[1];
    if (first == '(') return OpenCapture(at, pattern + 1);
    if (first == ')') return CloseCapture(at, pattern + 1);
    if (first == '$' && second == '\0') return at == text_.size() ? at : kNoMatch;
    if (first == '%' && second == 'b') {
      at = Balanced(at, pattern);
    } else if (first == '%' && second == 'f') {
      at = Frontier(at, pattern);
    } else if (first == '%' && second >= '0' && second <= '9') {
      at = Repeated(at, pattern);
    } else {
      const char* end = ItemEnd(pattern);
      if (*end == '*' || *end == '+' || *end == '?') {
        return Longest(at, *end == '+' ? 1 : 0, pattern, end);
      }
      if (*end == '-') return Shortest(at, pattern, end);
      at = Accepts(at, pattern, end) ? at + 1 : kNoMatch;
      pattern = end;
    }
  }
  return at;
}

// The end of the character, class or set.
const char* PatternMatcher::ItemEnd(const char* item) {
  if (*item == '%' && item[1] == '\0') luaL_error(lua_, "malformed pattern (ends with '%%')");
  if (*item != '[') return item + (*item == '%' ? 2 : 1);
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

bool PatternMatcher::Accepts(size_t at, const char* item, const char* item_end) {
  if (at == text_.size()) return false;
  if (*item == '%') return InClass(text_[at], item[1]);
  if (*item != '[') return *item == '.' || *item == text_[at];
  Spend(item_end - item);
  return InSet(text_[at], item, item_end);
}

size_t PatternMatcher::Longest(size_t at, size_t least, const char* item, const char* item_end) {
  const size_t most = *item_end == '?' ? 1 : SIZE_MAX;
  size_t count = 0;
  while (count < most && Accepts(at + count, item, item_end)) ++count;
  Spend(count);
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
