// A Lua state whose memory is bounded and whose code can always be stopped. One thread at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "node/features/scripting/lua/block_cache.h"
#include "node/features/scripting/lua/lua.h"

namespace holdfast {

// Watches over running Lua code.
class Supervisor {
 public:
  Supervisor() = default;
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  virtual ~Supervisor() = default;

  // Called every few microseconds. An error ends the code, whatever that does to catch it.
  virtual Status Check() = 0;
};

class Interpreter {
 public:
  // The memory limit holds only while Lua code compiles or runs, so that the code around it can use
  // Lua's API unprotected. This sets whether it holds, for a scope.
  class LimitScope {
   public:
    LimitScope(Interpreter& interpreter, bool limited)
        : limited_(interpreter.limited_), before_(std::exchange(limited_, limited)) {}
    LimitScope(const LimitScope&) = delete;
    LimitScope& operator=(const LimitScope&) = delete;
    ~LimitScope() { limited_ = before_; }

   private:
    bool& limited_;
    bool before_;
  };

  Interpreter();
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  // The owner of a state or coroutine.
  static Interpreter& Of(lua_State* lua);

  lua_State* lua() const { return lua_; }
  size_t used_bytes() const { return used_; }
  size_t memory_limit() const { return limit_; }
  // 0 is no limit.
  void set_memory_limit(size_t bytes) { limit_ = bytes == 0 ? SIZE_MAX : bytes; }

  // Pushes the function for some source text, or else an error message. Never loads bytecode.
  bool Compile(lua_State* lua, std::string_view source, const char* chunk_name);

  // Calls the function below `arguments` values and, on success, leaves its one result. An error
  // starts with its code, and error_place() then tells where it was raised, if that is known.
  Status Run(int arguments, Supervisor& supervisor);
  const std::string& error_place() const { return error_place_; }
  // Empties the stack and frees what a large script left behind.
  void Tidy();
  void CollectGarbage();

  // The rest is for functions that Lua calls.

  Supervisor* supervisor() const { return supervisor_; }
  bool stopped() const { return !stop_.ok(); }
  // Ends the running code with this error.
  int Stop(lua_State* lua, Status why);
  // Asks the supervisor, and raises its error. For loops that run no Lua instructions.
  void Checkpoint(lua_State* lua);
  // Raises an error unless `bytes` more would fit the limit.
  void RequireRoom(lua_State* lua, size_t bytes);
  // Has `undo` called when the running code ends. Only the first for each subject is kept.
  void UndoAfterRun(const void* subject, std::function<void()> undo);

 private:
  static void* Allocate(void* self, void* block, size_t old_size, size_t new_size);
  static void OnInstructions(lua_State* lua, lua_Debug* event);
  static int NoteErrorPlace(lua_State* lua);

  bool Fits(size_t bytes) const { return used_ <= limit_ && bytes <= limit_ - used_; }
  void CollectIfCrowded();
  Status TakeError(int code);

  BlockCache blocks_;
  size_t used_ = 0;
  size_t limit_ = SIZE_MAX;
  size_t used_after_collection_ = 0;
  bool limited_ = false;
  bool reached_limit_ = false;  // Since the last Tidy.
  lua_State* lua_;
  LuaRef error_handler_;
  Supervisor* supervisor_ = nullptr;
  Status stop_;
  std::string error_place_;
  std::vector<std::pair<const void*, std::function<void()>>> undo_;
};

}  // namespace holdfast
