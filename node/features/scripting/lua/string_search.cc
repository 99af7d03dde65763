#include "node/features/scripting/lua/string_search.h"

#include <algorithm>
#include <cstring>

#include "node/features/scripting/lua/interpreter.h"
#include "node/features/scripting/lua/pattern.h"

namespace holdfast {
namespace {

using Match = PatternMatcher::Match;

// Argument 3 as an offset. It counts from 1, or back from the end.
size_t StartOffset(lua_State* lua, std::string_view text) {
  const auto size = static_cast<lua_Integer>(text.size());
  const lua_Integer position = luaL_optinteger(lua, 3, 1);
  return std::clamp<lua_Integer>(position < 0 ? size + position : position - 1, 0, size);
}

int PushNil(lua_State* lua) {
  lua_pushnil(lua);
  return 1;
}

int PushBounds(lua_State* lua, Match match) {
  lua_pushinteger(lua, static_cast<lua_Integer>(match.begin) + 1);
  lua_pushinteger(lua, static_cast<lua_Integer>(match.end));
  return 2;
}

int Find(lua_State* lua) {
  const std::string_view text = CheckView(lua, 1);
  const std::string_view pattern = CheckView(lua, 2);
  const size_t from = StartOffset(lua, text);
  if (lua_toboolean(lua, 4) || std::strpbrk(lua_tostring(lua, 2), "^$*+?.([%-") == nullptr) {
    const void* found =
        memmem(text.data() + from, text.size() - from, pattern.data(), pattern.size());
    if (found == nullptr) return PushNil(lua);
    const size_t begin = static_cast<const char*>(found) - text.data();
    return PushBounds(lua, {begin, begin + pattern.size()});
  }
  PatternMatcher matcher(lua, text, lua_tostring(lua, 2), /*may_anchor=*/true);
  const std::optional<Match> match = matcher.Search(from);
  if (!match) return PushNil(lua);
  const int bounds = PushBounds(lua, *match);
  return bounds + (matcher.capture_count() > 0 ? matcher.PushCaptures() : 0);
}

int FirstMatch(lua_State* lua) {
  const std::string_view text = CheckView(lua, 1);
  PatternMatcher matcher(lua, text, luaL_checkstring(lua, 2), /*may_anchor=*/true);
  return matcher.Search(StartOffset(lua, text)) ? matcher.PushCaptures() : PushNil(lua);
}

size_t NextStart(Match match) { return std::max(match.end, match.begin + 1); }

// The upvalues are the text, the pattern and the offset to go on from.
int NextMatch(lua_State* lua) {
  PatternMatcher matcher(lua, ViewAt(lua, lua_upvalueindex(1)),
                         lua_tostring(lua, lua_upvalueindex(2)), /*may_anchor=*/false);
  const std::optional<Match> match = matcher.Search(lua_tointeger(lua, lua_upvalueindex(3)));
  if (!match) return 0;
  lua_pushinteger(lua, static_cast<lua_Integer>(NextStart(*match)));
  lua_replace(lua, lua_upvalueindex(3));
  return matcher.PushCaptures();
}

int EveryMatch(lua_State* lua) {
  CheckView(lua, 1);
  CheckView(lua, 2);
  lua_settop(lua, 2);
  lua_pushinteger(lua, 0);
  lua_pushcclosure(lua, NextMatch, 3);
  return 1;
}

// luaL_addlstring copies a byte at a time.
void AddView(luaL_Buffer& out, std::string_view bytes) {
  while (!bytes.empty()) {
    if (out.p == std::end(out.buffer)) luaL_prepbuffer(&out);
    const size_t copied = bytes.copy(out.p, std::end(out.buffer) - out.p);
    luaL_addsize(&out, copied);
    bytes.remove_prefix(copied);
  }
}

// Argument 3 is text, where "%0" is the match and "%1" to "%9" are its captures.
void AddTemplate(lua_State* lua, const PatternMatcher& matcher, std::string_view matched,
                 luaL_Buffer& out) {
  std::string_view rest = ViewAt(lua, 3);
  for (size_t escape = 0; (escape = rest.find('%')) != std::string_view::npos;) {
    AddView(out, rest.substr(0, escape));
    const char code = escape + 1 < rest.size() ? rest[escape + 1] : '\0';
    rest.remove_prefix(std::min(escape + 2, rest.size()));
    if (code == '0') {
      AddView(out, matched);
    } else if (code >= '1' && code <= '9') {
      matcher.PushCapture(code - '1');
      luaL_addvalue(&out);
    } else {
      AddView(out, {&code, 1});
    }
  }
  AddView(out, rest);
}

void AddReplacement(lua_State* lua, const PatternMatcher& matcher, std::string_view matched,
                    luaL_Buffer& out) {
  if (lua_isstring(lua, 3)) return AddTemplate(lua, matcher, matched, out);
  if (lua_istable(lua, 3)) {
    matcher.PushCapture(0);
    lua_gettable(lua, 3);
  } else {
    lua_pushvalue(lua, 3);
    lua_call(lua, matcher.PushCaptures(), 1);
  }
  if (!lua_toboolean(lua, -1)) {
    lua_pop(lua, 1);
    return AddView(out, matched);
  }
  if (!lua_isstring(lua, -1)) {
    luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
  }
  luaL_addvalue(&out);
}

int Substitute(lua_State* lua) {
  constexpr int kMatchesPerCheck = 256;
  const std::string_view text = CheckView(lua, 1);
  PatternMatcher matcher(lua, text, luaL_checkstring(lua, 2), /*may_anchor=*/true);
  const int wanted = luaL_optint(lua, 4, INT32_MAX);
  luaL_argcheck(lua, lua_isstring(lua, 3) || lua_istable(lua, 3) || lua_isfunction(lua, 3), 3,
                "string/function/table expected");
  luaL_Buffer out;
  luaL_buffinit(lua, &out);
  size_t copied = 0;
  int count = 0;
  for (size_t from = 0; count < (matcher.anchored() ? std::min(wanted, 1) : wanted);) {
    const std::optional<Match> match = matcher.Search(from);
    if (!match) break;
    AddView(out, text.substr(copied, match->begin - copied));
    AddReplacement(lua, matcher, text.substr(match->begin, match->end - match->begin), out);
    copied = match->end;
    from = NextStart(*match);
    if (++count % kMatchesPerCheck == 0) Interpreter::Of(lua).Checkpoint(lua);
  }
  AddView(out, text.substr(copied));
  luaL_pushresult(&out);
  lua_pushinteger(lua, count);
  return 2;
}

}  // namespace

void UseStoppableSearch(lua_State* lua) {
  SetFunctions(lua, {{"find", Find},
                     {"match", FirstMatch},
                     {"gmatch", EveryMatch},
                     {"gfind", EveryMatch},
                     {"gsub", Substitute}});
}

}  // namespace holdfast
