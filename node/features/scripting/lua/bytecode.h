// Compiled Lua 5.1 code, in a form that can be read. Any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace holdfast {

class Interpreter;

// In the order of Lua's lopcodes.h, which also says what each does.
enum class Opcode : uint8_t {
  kMove,
  kLoadK,
  kLoadBool,
  kLoadNil,
  kGetUpval,
  kGetGlobal,
  kGetTable,
  kSetGlobal,
  kSetUpval,
  kSetTable,
  kNewTable,
  kSelf,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMod,
  kPow,
  kUnm,
  kNot,
  kLen,
  kConcat,
  kJmp,
  kEq,
  kLt,
  kLe,
  kTest,
  kTestSet,
  kCall,
  kTailCall,
  kReturn,
  kForLoop,
  kForPrep,
  kTForLoop,
  kSetList,
  kClose,
  kClosure,
  kVararg,
};

struct Instruction {
  // An operand B or C from this on names a constant, and not a register.
  static constexpr int kFirstConstant = 256;

  Opcode opcode() const { return static_cast<Opcode>(bits & 0x3f); }
  int a() const { return static_cast<int>((bits >> 6) & 0xff); }
  int b() const { return static_cast<int>(bits >> 23); }
  int c() const { return static_cast<int>((bits >> 14) & 0x1ff); }
  int bx() const { return static_cast<int>(bits >> 14); }
  int jump() const { return bx() - 0x1ffff; }

  uint32_t bits;
};

// The code of one function.
struct Prototype {
  // Nil and the booleans are all the first.
  using Constant = std::variant<std::monostate, double, std::string>;

  int upvalues = 0;
  int parameters = 0;
  int registers = 0;
  bool has_arg_table = false;  // The register after its parameters gets a table of the others.
  std::vector<Instruction> code;
  std::vector<Constant> constants;
  std::vector<int> children;  // The functions defined in it, by their place in the chunk.
};

// The main function comes first.
using Chunk = std::vector<Prototype>;

// Nothing if the source has an error.
std::optional<Chunk> CompileChunk(Interpreter& interpreter, std::string_view source);

}  // namespace holdfast
