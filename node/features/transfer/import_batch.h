// What the command-line tool sends with HOLDFAST IMPORT, and what it gets back. Any thread.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "node/command/command.h"
#include "storage/effects/wire.h"

namespace holdfast {

// A node forgets an import that has sent it no batch for this long.
constexpr int64_t kImportLeaseMs = 300'000;

// A batch is a run of these.
struct ImportOperation {
  enum class Kind : uint8_t {
    kRun,    // The words are a command.
    kProbe,  // The one word is a key. It fails with BUSYKEY if that exists.
  };

  Kind kind = Kind::kRun;
  int db = 0;
  std::vector<std::string_view> words;
};

void PutImportOperation(std::string& batch, ImportOperation::Kind kind, int db, Args words);
// False if the bytes are malformed.
[[nodiscard]] bool ReadImportOperation(FieldReader& batch, ImportOperation& operation);

struct ImportOutcome {
  struct Failure {
    uint64_t position = 0;
    std::string error;
  };

  // This many operations ran, those that failed included.
  uint64_t ran = 0;
  // How many of them only removed what had expired.
  uint64_t expiries = 0;
  // The error that kept the next one from running, if there is one.
  std::string obstacle;
  std::vector<Failure> failures;

  std::string Encode() const;
  static Result<ImportOutcome> Decode(std::string_view bytes);
};

}  // namespace holdfast
