// Lua's C API, and short forms for its common uses. Lua raises errors as C++ exceptions here, so a
// function that it calls may own objects with destructors.
#pragma once

#include <initializer_list>
#include <lua.hpp>
#include <string_view>
#include <utility>

namespace holdfast {

// The bytes of a string or number, valid while it is on the stack. Empty for any other type.
inline std::string_view ViewAt(lua_State* lua, int index) {
  size_t size = 0;
  const char* bytes = lua_tolstring(lua, index, &size);
  return {bytes, size};
}

// The same for an argument, raising an error for any other type.
inline std::string_view CheckView(lua_State* lua, int index) {
  size_t size = 0;
  const char* bytes = luaL_checklstring(lua, index, &size);
  return {bytes, size};
}

inline void PushView(lua_State* lua, std::string_view bytes) {
  lua_pushlstring(lua, bytes.empty() ? "" : bytes.data(), bytes.size());
}

// Pushes {[field] = text}.
inline void PushWrapped(lua_State* lua, std::string_view field, std::string_view text) {
  lua_createtable(lua, 0, 1);
  PushView(lua, field);
  PushView(lua, text);
  lua_rawset(lua, -3);
}

// Pushes a field of the table on top without running metamethods, and returns its type.
inline int PushRawField(lua_State* lua, std::string_view field) {
  PushView(lua, field);
  lua_rawget(lua, -2);
  return lua_type(lua, -1);
}

// Raises {err = message}. The message starts with its code, and reaches the client as it is.
inline int RaiseReply(lua_State* lua, std::string_view message) {
  PushWrapped(lua, "err", message);
  return lua_error(lua);
}

// Adds functions to the table on top.
inline void SetFunctions(lua_State* lua, std::initializer_list<luaL_Reg> functions) {
  for (const luaL_Reg& function : functions) {
    lua_pushcfunction(lua, function.func);
    lua_setfield(lua, -2, function.name);
  }
}

// Replaces the C function on top with a guard, which runs it by CallGuarded. Upvalue 1 of a guard
// is that of its original, so the original runs in the guard's frame, at no cost and with the same
// names and positions in its errors.
inline void GuardTop(lua_State* lua, lua_CFunction guard) {
  if (lua_getupvalue(lua, -1, 1) == nullptr) lua_pushnil(lua);
  lua_insert(lua, -2);
  lua_pushcclosure(lua, guard, 2);
}

// The same for functions of the table on top.
inline void GuardFunctions(lua_State* lua, std::initializer_list<luaL_Reg> guards) {
  for (const luaL_Reg& guard : guards) {
    lua_getfield(lua, -1, guard.name);
    GuardTop(lua, guard.func);
    lua_setfield(lua, -2, guard.name);
  }
}

inline int CallGuarded(lua_State* lua) { return lua_tocfunction(lua, lua_upvalueindex(2))(lua); }

// Keeps a Lua value alive. It must not outlive the interpreter.
class LuaRef {
 public:
  LuaRef() = default;
  // Takes the value on top of `from`, which is `main` or one of its coroutines.
  LuaRef(lua_State* main, lua_State* from) : main_(main), id_(luaL_ref(from, LUA_REGISTRYINDEX)) {}
  LuaRef(LuaRef&& other) noexcept { *this = std::move(other); }
  LuaRef& operator=(LuaRef&& other) noexcept {
    std::swap(main_, other.main_);
    std::swap(id_, other.id_);
    return *this;
  }
  ~LuaRef() {
    if (main_ != nullptr) luaL_unref(main_, LUA_REGISTRYINDEX, id_);
  }

  explicit operator bool() const { return main_ != nullptr; }
  void Push(lua_State* onto) const { lua_rawgeti(onto, LUA_REGISTRYINDEX, id_); }

 private:
  lua_State* main_ = nullptr;
  int id_ = LUA_NOREF;
};

}  // namespace holdfast
