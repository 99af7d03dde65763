// The script that has been running for more than a moment, as other connections see it. Any thread.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace holdfast {

enum class ScriptKind : uint8_t { kEval, kFunction };

// What other clients are told while a script is overdue.
Status BusyError(ScriptKind kind);

class SlowScript {
 public:
  struct Description {
    ScriptKind kind = ScriptKind::kEval;
    std::string name;
    std::vector<std::string> command;  // Only for a function.
    std::chrono::steady_clock::time_point started;
  };

  // For the script.

  void Begin(Description description, bool has_written);
  void End();
  bool killed() const;
  // Makes the script unkillable. False if it was killed first, and so must not write.
  bool BeginWriting();

  // For the others.

  Status Kill(ScriptKind kind);
  std::optional<Description> Describe() const;

 private:
  mutable std::mutex mutex_;
  std::optional<Description> running_;
  bool has_written_ = false;
  bool killed_ = false;
};

}  // namespace holdfast
