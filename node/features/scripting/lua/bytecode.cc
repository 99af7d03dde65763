#include "node/features/scripting/lua/bytecode.h"

#include <cstring>

#include "node/features/scripting/lua/interpreter.h"

namespace holdfast {
namespace {

// Reads what lua_dump has written in this process, and so in this machine's sizes and byte order.
class DumpReader {
 public:
  explicit DumpReader(std::string_view dump) : rest_(dump.substr(kHeaderBytes)) {}

  // Appends the function and those within it, and returns its place.
  int ReadFunction(Chunk& chunk) {
    const auto place = static_cast<int>(chunk.size());
    chunk.emplace_back();
    Prototype function;
    ReadString();           // The chunk's name.
    Take(2 * sizeof(int));  // Its first and last line.
    function.upvalues = Read<uint8_t>();
    function.parameters = Read<uint8_t>();
    function.has_arg_table = (Read<uint8_t>() & kNeedsArgTable) != 0;
    function.registers = Read<uint8_t>();
    function.code.resize(Read<int>());
    for (Instruction& instruction : function.code) instruction.bits = Read<uint32_t>();
    function.constants.resize(Read<int>());
    for (Prototype::Constant& constant : function.constants) constant = ReadConstant();
    function.children.resize(Read<int>());
    for (int& child : function.children) child = ReadFunction(chunk);
    SkipDebugInformation();
    chunk[place] = std::move(function);
    return place;
  }

 private:
  static constexpr size_t kHeaderBytes = 12;
  static constexpr int kNeedsArgTable = 4;

  std::string_view Take(size_t size) {
    INVARIANT(size <= rest_.size());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <typename T>
  T Read() {
    T value;
    std::memcpy(&value, Take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view ReadString() {
    const std::string_view terminated = Take(Read<size_t>());
    return terminated.substr(0, terminated.size() - 1);
  }

  Prototype::Constant ReadConstant() {
    const int type = Read<uint8_t>();
    if (type == LUA_TNUMBER) return Read<lua_Number>();
    if (type == LUA_TSTRING) return std::string(ReadString());
    if (type == LUA_TBOOLEAN) Take(1);
    return {};
  }

  void SkipDebugInformation() {
    Take(Read<int>() * sizeof(int));
    for (int locals = Read<int>(); locals > 0; --locals) {
      ReadString();
      Take(2 * sizeof(int));
    }
    for (int upvalues = Read<int>(); upvalues > 0; --upvalues) ReadString();
  }

  std::string_view rest_;
};

int AppendToString(lua_State* /*lua*/, const void* bytes, size_t size, void* dump) {
  static_cast<std::string*>(dump)->append(static_cast<const char*>(bytes), size);
  return 0;
}

}  // namespace

std::optional<Chunk> CompileChunk(Interpreter& interpreter, std::string_view source) {
  static_assert(LUA_VERSION_NUM == 501);
  const bool compiled = interpreter.Compile(interpreter.lua(), source, "");
  std::string dump;
  if (compiled) lua_dump(interpreter.lua(), AppendToString, &dump);
  interpreter.Tidy();
  if (!compiled) return std::nullopt;
  Chunk chunk;
  DumpReader(dump).ReadFunction(chunk);
  return chunk;
}

}  // namespace holdfast
