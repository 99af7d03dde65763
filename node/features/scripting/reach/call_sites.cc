#include "node/features/scripting/reach/call_sites.h"

#include <map>
#include <utility>

#include "base/result.h"
#include "node/features/scripting/reach/script_model.h"

namespace holdfast {
namespace {

// Instructions, and registers and values that they handle.
constexpr int64_t kMaxSteps = 400'000;

// Takes the instructions of a chunk to its model, keeping track of registers and jumps.
class Tracer {
 public:
  Tracer(const Chunk& chunk, ScriptModel& model)
      : chunk_(chunk), model_(model), upvalues_(chunk.size()) {}

  // False if that takes too long.
  bool TraceAll() {
    for (bool grown = true; grown && steps_ <= kMaxSteps;) {
      for (int index = 0; index < std::ssize(chunk_); ++index) {
        if (model_.function(index).called) TraceFunction(index);
      }
      steps_ += std::ssize(chunk_);
      grown = model_.EndPass();
    }
    return steps_ <= kMaxSteps;
  }

 private:
  // A function and one of its registers.
  using Variable = std::pair<int, int>;

  struct Register {
    Possible value;
    bool captured = false;  // An inner function may read or change it at any time.
  };

  struct Registers {
    bool Add(const Registers& other) {
      bool grown = all.empty();
      all.resize(other.all.size());
      for (size_t at = 0; at < all.size(); ++at) {
        grown |= all[at].value.Add(other.all[at].value);
        grown |= other.all[at].captured && !std::exchange(all[at].captured, true);
      }
      return grown;
    }

    std::vector<Register> all;  // Empty where the code is not reached.
  };

  const Prototype& prototype() const { return chunk_[place_.function]; }
  Possible& Shared(Variable variable) { return shared_[variable]; }
  void Charge(const Possible& value) {
    steps_ += 1 + std::ssize(value.known) * std::ssize(value.known);
  }

  // A register, or a constant.
  Possible Get(int operand) {
    if (operand >= Instruction::kFirstConstant) {
      return GetConstant(operand - Instruction::kFirstConstant);
    }
    const Register& source = registers_.all[operand];
    Possible value = source.value;
    if (source.captured) value.Add(Shared({place_.function, operand}));
    Charge(value);
    return value;
  }

  Possible GetConstant(int index) {
    const auto [found, added] = constants_.try_emplace({place_.function, index});
    if (added) found->second = model_.Constant(prototype().constants[index]);
    return found->second;
  }

  void Set(int index, Possible value) {
    Register& target = registers_.all[index];
    if (target.captured) model_.Keep(Shared({place_.function, index}), value);
    target.value = std::move(value);
  }

  // A negative count takes all that the last instruction has left.
  PossibleList GetList(int first, int count) {
    PossibleList list;
    const int end = count < 0 ? open_list_at_ : first + count;
    for (int index = first; index < end; ++index) list.first.push_back(Get(index));
    if (count >= 0) return list;
    list.first.insert(list.first.end(), open_list_.first.begin(), open_list_.first.end());
    list.further = open_list_.further;
    return list;
  }

  // A negative count leaves them all for the next instruction.
  void SetList(int first, int count, PossibleList list) {
    for (const Possible& value : list.first) Charge(value);
    for (int at = 0; at < count; ++at) Set(first + at, list[at]);
    open_list_at_ = first;
    open_list_ = std::move(list);
  }

  // The code may go on that many instructions after the next.
  void Branch(int distance) {
    model_.Keep(joins_[{place_.function, place_.pc + 1 + distance}], registers_);
    for (const Register& each : registers_.all) Charge(each.value);
  }

  void Jump(int distance) {
    Branch(distance);
    registers_.all.clear();
  }

  void TraceFunction(int index) {
    place_ = {index, 0};
    const PossibleList arguments = model_.function(index).arguments;
    const int parameters = prototype().parameters;
    registers_.all.assign(prototype().registers, {});
    SetList(0, parameters, arguments);
    if (prototype().has_arg_table) {
      model_.Escape(arguments.From(parameters));
      Set(parameters, Possible::Unknown());
    }
    for (; place_.pc < std::ssize(prototype().code) && ++steps_ <= kMaxSteps; ++place_.pc) {
      if (const auto join = joins_.find(place_); join != joins_.end()) registers_.Add(join->second);
      const Instruction instruction = prototype().code[place_.pc];
      if (!registers_.all.empty()) Trace(instruction);
      place_.pc += OperandWords(instruction);
    }
  }

  // How many of the words after an instruction belong to it.
  int OperandWords(Instruction instruction) const {
    if (instruction.opcode() == Opcode::kSetList) return instruction.c() == 0 ? 1 : 0;
    if (instruction.opcode() != Opcode::kClosure) return 0;
    return chunk_[prototype().children[instruction.bx()]].upvalues;
  }

  void TraceClosure(Instruction instruction) {
    const int child = prototype().children[instruction.bx()];
    Set(instruction.a(), Possible::Only(Known::Kind::kFunction, child));
    upvalues_[child].clear();
    for (int at = 1; at <= chunk_[child].upvalues; ++at) {
      const Instruction source = prototype().code[place_.pc + at];
      if (source.opcode() == Opcode::kGetUpval) {
        upvalues_[child].push_back(upvalues_[place_.function][source.b()]);
      } else {
        upvalues_[child].emplace_back(place_.function, source.b());
        registers_.all[source.b()].captured = true;
        Set(source.b(), Get(source.b()));
      }
    }
  }

  void TraceSetList(int table, int count) {
    const PossibleList values = GetList(table + 1, count == 0 ? -1 : count);
    for (const Possible& value : values.first) model_.Store(place_, Get(table), value);
    model_.Store(place_, Get(table), values.further);
  }

  void Trace(Instruction instruction) {
    using enum Opcode;
    const int a = instruction.a();
    const int b = instruction.b();
    const int c = instruction.c();
    switch (instruction.opcode()) {
      case kMove:
        return Set(a, Get(b));
      case kLoadK:
        return Set(a, GetConstant(instruction.bx()));
      case kLoadBool:
        Set(a, {});
        if (c != 0) Jump(1);
        return;
      case kLoadNil:
        return SetList(a, b - a + 1, {});
      case kGetUpval:
        return Set(a, Shared(upvalues_[place_.function][b]));
      case kGetGlobal:
        return Set(a,
                   model_.Global(std::get<std::string>(prototype().constants[instruction.bx()])));
      case kGetTable:
        return Set(a, model_.Index(Get(b), Get(c)));
      case kSetGlobal:
        return model_.Escape(Get(a));
      case kSetUpval:
        model_.NoteChangeIn(upvalues_[place_.function][b].first);
        return model_.Keep(Shared(upvalues_[place_.function][b]), Get(a));
      case kSetTable:
        model_.Escape(Get(b));
        return model_.Store(place_, Get(a), Get(c));
      case kNewTable:
        return Set(a, model_.NewTable(place_));
      case kSelf:
        return SetList(a, 2, {.first = {model_.Index(Get(b), Get(c)), Get(b)}});
      case kAdd:
      case kSub:
      case kMul:
      case kDiv:
      case kMod:
      case kPow:
        // A metamethod of one operand is given both.
        model_.Escape(Get(b));
        model_.Escape(Get(c));
        [[fallthrough]];
      case kUnm:
      case kLen:
        return Set(a, Possible::Unknown());
      case kNot:
        return Set(a, {});
      case kConcat:
        return Set(a, model_.Concatenate(GetList(b, c - b + 1).first));
      case kSetList:
        return TraceSetList(a, b);
      case kClose:
        for (int index = a; index < prototype().registers; ++index) {
          registers_.all[index] = {.value = Get(index)};
        }
        return;
      case kClosure:
        return TraceClosure(instruction);
      case kVararg:
        return SetList(a, b - 1,
                       model_.function(place_.function).arguments.From(prototype().parameters));
      default:
        return TraceControl(instruction);
    }
  }

  void TraceControl(Instruction instruction) {
    using enum Opcode;
    const int a = instruction.a();
    const int b = instruction.b();
    const int c = instruction.c();
    switch (instruction.opcode()) {
      case kJmp:
        return Jump(instruction.jump());
      case kEq:
      case kLt:
      case kLe:
      case kTest:
        // A metamethod compares only two that both have it, and so have escaped.
        return Branch(1);
      case kTestSet:
        Branch(1);
        return Set(a, Get(b));
      case kCall:
      case kTailCall:
        return SetList(a, c - 1, model_.Call(place_, Get(a), GetList(a + 1, b - 1)));
      case kReturn:
        model_.Keep(model_.function(place_.function).results, GetList(a, b - 1));
        return registers_.all.clear();
      case kForLoop:
        Set(a + 3, Possible::Unknown());
        return Branch(instruction.jump());
      case kForPrep:
        return Jump(instruction.jump());
      case kTForLoop:
        SetList(a + 3, c, model_.Call(place_, Get(a), GetList(a + 1, 2)));
        Set(a + 2, Get(a + 3));
        return Branch(1);
      default:
        INVARIANT(false);
    }
  }

  const Chunk& chunk_;
  ScriptModel& model_;
  std::vector<std::vector<Variable>> upvalues_;  // By function.
  std::map<Variable, Possible> shared_;          // All that each captured one ever holds.
  std::map<std::pair<int, int>, Possible> constants_;
  std::map<ScriptModel::Place, Registers> joins_;  // What the jumps to each place bring.
  int64_t steps_ = 0;

  ScriptModel::Place place_{};
  Registers registers_;
  PossibleList open_list_;
  int open_list_at_ = 0;
};

CallSites Find(const Chunk& chunk, ScriptModel& model) {
  if (!Tracer(chunk, model).TraceAll() || model.loses_calls()) return std::nullopt;
  return model.CallSites();
}

}  // namespace

CallSites CallSitesOfScript(const Chunk& script) {
  ScriptModel model(script.size());
  return Find(script, model);
}

CallSites CallSitesOfFunction(const Chunk& library, std::string_view name) {
  ScriptModel model(library.size(), name);
  CallSites sites = Find(library, model);
  return model.found_function() ? sites : std::nullopt;
}

bool IsStateless(const Chunk& library) {
  ScriptModel model(library.size(), std::nullopt);
  return Tracer(library, model).TraceAll() && !model.keeps_state();
}

}  // namespace holdfast
