#include "node/features/scripting/lua/read_only_table.h"

namespace holdfast {
namespace {

constexpr const char* kReadOnly = "Attempt to modify a readonly table";

int RefuseAssignment(lua_State* lua) { return luaL_error(lua, kReadOnly); }

int RefuseMissingKey(lua_State* lua) {
  if (!lua_isstring(lua, 2)) return luaL_error(lua, "A global's name must be a string or number");
  return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'",
                    lua_tostring(lua, 2));
}

// Scripts cannot get hold of RefuseAssignment, so it marks a stand-in.
bool IsStandIn(lua_State* lua, int index) {
  if (luaL_getmetafield(lua, index, "__newindex") == 0) return false;
  const bool marked = lua_tocfunction(lua, -1) == RefuseAssignment;
  lua_pop(lua, 1);
  return marked;
}

int GuardWrite(lua_State* lua) {
  if (!IsStandIn(lua, 1)) return CallGuarded(lua);
  lua_pushstring(lua, kReadOnly);
  return lua_error(lua);
}

// Only for functions that neither return their first argument nor pass it on.
int GuardRead(lua_State* lua) {
  if (IsStandIn(lua, 1)) {
    luaL_getmetafield(lua, 1, "__index");
    lua_replace(lua, 1);
  }
  return CallGuarded(lua);
}

// Upvalue 1 is Lua's own `next`, and 2 the guarded one.
int Pairs(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  lua_pushvalue(lua, lua_upvalueindex(IsStandIn(lua, 1) ? 2 : 1));
  lua_pushvalue(lua, 1);
  lua_pushnil(lua);
  return 3;
}

}  // namespace

void MakeReadOnly(lua_State* lua, int shown_metatable) {
  lua_newtable(lua);
  lua_createtable(lua, 0, 3);
  lua_pushvalue(lua, -3);
  lua_setfield(lua, -2, "__index");
  SetFunctions(lua, {{"__newindex", RefuseAssignment}});
  if (shown_metatable != 0) {
    lua_pushvalue(lua, shown_metatable);
  } else {
    lua_pushboolean(lua, 0);
  }
  lua_setfield(lua, -2, "__metatable");
  lua_setmetatable(lua, -2);
  lua_replace(lua, -2);
}

void RedirectReadOnly(lua_State* lua, int index) {
  lua_getmetatable(lua, index);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, "__index");
  lua_pop(lua, 1);
}

void RefuseMissingKeys(lua_State* lua) {
  lua_createtable(lua, 0, 1);
  SetFunctions(lua, {{"__index", RefuseMissingKey}});
  lua_setmetatable(lua, -2);
}

void GuardRawAccess(lua_State* lua) {
  lua_getfield(lua, -1, "next");
  lua_insert(lua, -2);
  GuardFunctions(lua, {{"rawset", GuardWrite},
                       {"setmetatable", GuardWrite},
                       {"rawget", GuardRead},
                       {"next", GuardRead}});
  lua_insert(lua, -2);
  lua_getfield(lua, -2, "next");
  lua_pushcclosure(lua, Pairs, 2);
  lua_setfield(lua, -2, "pairs");

  // The other functions of `table` only move elements, of which a stand-in has none.
  lua_getfield(lua, -1, "table");
  GuardFunctions(lua, {{"insert", GuardWrite}, {"foreach", GuardRead}});
  lua_pop(lua, 1);
}

}  // namespace holdfast
